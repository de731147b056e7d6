#include "graph/view_operators.h"

#include <ATen/core/Tensor.h>
#include <torch/library.h>

namespace blindspot {
namespace {

at::Tensor copyWithStrides(const at::Tensor &tensor, at::IntArrayRef strides) {
    return tensor.new_empty_strided(tensor.sizes(), strides).copy_(tensor);
}

at::Tensor readView(const at::Tensor &base, at::IntArrayRef baseStrides, at::IntArrayRef sizes, at::IntArrayRef strides,
                    int64_t offset) {
    return copyWithStrides(base, baseStrides).as_strided(sizes, strides, offset);
}

at::Tensor writeView(const at::Tensor &base, at::IntArrayRef baseStrides, const at::Tensor &values,
                     at::IntArrayRef strides, int64_t offset) {
    at::Tensor written = copyWithStrides(base, baseStrides);
    written.as_strided(values.sizes(), strides, offset).copy_(values);
    return written;
}

} // namespace

void registerViewOperators() {
    static const torch::Library registered = [] {
        torch::Library library(torch::Library::FRAGMENT, "blindspot", std::nullopt, "view_operators", 0);
        library.def("read_view(Tensor base, int[] base_strides, int[] sizes, int[] strides, int offset) -> Tensor",
                    readView);
        library.def("write_view(Tensor base, int[] base_strides, Tensor values, int[] strides, int offset) -> Tensor",
                    writeView);
        return library;
    }();
}

} // namespace blindspot
