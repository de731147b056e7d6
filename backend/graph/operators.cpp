#include "graph/operators.h"

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/grid_sampler.h>
#include <ATen/ops/linear.h>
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

at::Tensor paste(const at::Tensor &base, at::TensorList parts, at::IntArrayRef corners) {
    at::Tensor pasted = base.clone();
    for (size_t index = 0; index < parts.size(); ++index)
        pastedPart(pasted, parts[index].sizes(), corners, index).copy_(parts[index]);
    return pasted;
}

at::Tensor attend(const at::Tensor &query, const at::Tensor &key, const at::Tensor &value, at::TensorList biases,
                  double scale) {
    const at::Tensor scores = query.matmul(key.mT()).mul_(scale);
    for (const at::Tensor &bias : biases)
        scores.add_(bias);
    return scores.softmax(-1).matmul(value);
}

at::Tensor linearOfRows(const at::Tensor &input, const at::Tensor &weight, const std::optional<at::Tensor> &bias,
                        const at::Tensor &rows) {
    const at::Tensor afterZeros = at::constant_pad_nd(input.reshape({-1, input.size(-1)}), {0, 0, 1, 0});
    return at::linear(afterZeros.index_select(0, rows.flatten().add(1)).unflatten(0, rows.sizes()), weight, bias);
}

} // namespace

at::Tensor pastedPart(const at::Tensor &base, at::IntArrayRef sizes, at::IntArrayRef corners, size_t index) {
    at::Tensor part = base;
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
        if (sizes[axis] != base.sizes()[axis])
            part = part.narrow(static_cast<int64_t>(axis), corners.at(index * sizes.size() + axis), sizes[axis]);
    }
    return part;
}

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
        library.def("paste(Tensor base, Tensor[] parts, int[] corners) -> Tensor", paste);
        library.def("attend(Tensor query, Tensor key, Tensor value, Tensor[] biases, float scale) -> Tensor", attend);
        library.def("linear_of_rows(Tensor input, Tensor weight, Tensor? bias, Tensor rows) -> Tensor", linearOfRows);
        library.def("known(Tensor values) -> Tensor", [](const at::Tensor &values) { return values.cpu(); });
        return library;
    }();
}

} // namespace blindspot
