#include "graph/operators.h"

#include <ATen/ops/grid_sampler.h>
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

at::Tensor gatherAdd(const at::Tensor &rows, const at::Tensor &sources, const at::Tensor &weights,
                     const at::Tensor &base, const at::Tensor &targets) {
    return base.index_add(0, targets, rows.index_select(0, sources).mul(weights.unsqueeze(1)));
}

} // namespace

at::Tensor sampleSum(const at::Tensor &image, const at::Tensor &grid, const std::optional<at::Tensor> &weights,
                     bool alignCorners) {
    const at::Tensor samples =
        at::grid_sampler(image, grid, /*interpolation_mode=*/0, /*padding_mode=*/0, alignCorners);
    return (weights ? samples.mul(weights->unsqueeze(1)) : samples).sum(3).transpose(1, 2);
}

void registerOperators() {
    static const torch::Library registered = [] {
        torch::Library library(torch::Library::FRAGMENT, "blindspot", std::nullopt, "operators", 0);
        library.def("read_view(Tensor base, int[] base_strides, int[] sizes, int[] strides, int offset) -> Tensor",
                    readView);
        library.def("write_view(Tensor base, int[] base_strides, Tensor values, int[] strides, int offset) -> Tensor",
                    writeView);
        library.def("sample_sum(Tensor image, Tensor grid, Tensor? weights, bool align_corners) -> Tensor", sampleSum);
        library.def("gather_add(Tensor rows, Tensor sources, Tensor weights, Tensor base, Tensor targets) -> Tensor",
                    gatherAdd);
        library.def("known(Tensor values) -> Tensor", [](const at::Tensor &values) { return values.cpu(); });
        return library;
    }();
}

} // namespace blindspot
