#include "graph/trace/shapes.h"

#include "graph/trace/interceptor.h"
#include "graph/unsupported.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/empty_strided.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>

#include <numeric>

namespace blindspot {
namespace {

at::Tensor zerosLike(const at::Tensor &tensor) {
    return tensor.is_meta() ? at::zeros_like(tensor, tensor.options().device(at::kCPU)) : tensor;
}

at::Tensor onesLike(const at::Tensor &tensor) { return zerosLike(tensor).fill_(1); }

at::Tensor oneZeroExpandedLike(const at::Tensor &tensor) {
    return at::zeros({}, tensor.scalar_type()).expand(tensor.sizes());
}

/// Layouts decide whether a later contiguous() or reshape() copies, and so what a write in place reaches.
at::MemoryFormat layoutOfResult(const Node &node, const Tensors &inputs) {
    if (!node.name().starts_with("grid_sampler") && !node.is({"layer_norm", "im2col"})) {
        for (const at::Tensor &input : inputs) {
            if (input.dim() == inputs[0].dim() && input.suggest_memory_format() != at::MemoryFormat::Contiguous)
                return input.suggest_memory_format();
        }
    }
    return at::MemoryFormat::Contiguous;
}

/// How many of the first inputs have a batch axis that the one result has too. These are the costly operators.
size_t batchedInputs(const Node &node, const Tensors &inputs) {
    if (node.name().starts_with("conv") || node.is({"_convolution"}))
        return inputs.size() > 1 && inputs[0].dim() == inputs[1].dim() && !node.is({"conv_tbc"}) ? 1 : 0;
    if (node.is({"grid_sampler", "grid_sampler_2d", "grid_sampler_3d"}))
        return inputs.at(0).size(0) == inputs.at(1).size(0) ? 2 : 0;
    const bool isPerImage =
        node.is({"batch_norm", "group_norm", "adaptive_avg_pool2d", "_adaptive_avg_pool2d", "max_pool2d", "im2col",
                 "pixel_shuffle"}) ||
        (node.is({"layer_norm"}) && inputs.at(0).dim() > std::ssize(node.integers("normalized_shape")));
    return isPerImage && inputs.at(0).dim() >= (node.is({"batch_norm", "layer_norm"}) ? 2 : 4) ? 1 : 0;
}

/// Python has the shape rules of many operators, and LibTorch does not. An empty batch gives the answer at no cost.
Stack resultsForEmptyBatch(const Node &node, const Tensors &inputs, size_t batched) {
    Tensors zeros;
    for (const at::Tensor &input : inputs)
        zeros.push_back(zerosLike(zeros.size() < batched ? input.narrow(0, 0, 0) : input));
    const at::Tensor result = callNode(node, zeros, at::kCPU).at(0);
    Shape sizes = result.sizes().vec();
    sizes.at(0) = inputs[0].size(0);
    return {at::empty(sizes, result.options().device(at::kMeta), layoutOfResult(node, inputs))};
}

Stack resultsForZeros(const Node &node, const Tensors &inputs, at::Tensor (*zerosFor)(const at::Tensor &)) try {
    Tensors zeros;
    std::ranges::transform(inputs, std::back_inserter(zeros), zerosFor);
    Stack results = callBoxed(node, zeros, at::kCPU);
    for (c10::IValue &result : results)
        result = withTensorsChanged(
            result, [](const at::Tensor &real) { return at::empty_like(real, real.options().device(at::kMeta)); });
    return results;
} catch (const c10::LinAlgError &) { // A matrix of zeros is singular, and the model's need not be.
    throw NeedsPlainRun("calls " + node.schema().name() + " " + placeOf(node.module) +
                        ", whose result has no size until it has real numbers");
}

/// LibTorch has no shape rule for it, and its result may be one that the engine never stores.
Stack resultsOfIndexSelect(const Node &node, const Tensors &inputs) {
    Shape sizes = inputs[0].sizes().vec();
    sizes[static_cast<size_t>(c10::maybe_wrap_dim(node.literal("dim").toInt(), inputs[0].dim()))] = inputs[1].numel();
    return {at::empty(sizes, inputs[0].options())};
}

bool readsAllItsInputs(const Node &node) {
    if (node.is({"one_hot"}))
        return node.literal("num_classes").toInt() <= 0;
    return node.op->hasTag(at::Tag::dynamic_output_shape) || node.op->hasTag(at::Tag::data_dependent_output) ||
           node.is({"is_nonzero", "nonzero_numpy", "known", "_unique", "_pack_padded_sequence"}) ||
           (node.is({"where"}) && node.arguments.size() == 1);
}

} // namespace

at::Tensor standIn(const Value &type) {
    return at::empty_strided(type.sizes, type.strides, at::device(at::kMeta).dtype(Interceptor::widened(type.dtype)));
}

std::vector<size_t> decidingInputs(const Graph &graph, const Node &node) {
    const std::vector<ValueId> inputs = node.inputs();
    std::vector<size_t> places(inputs.size());
    std::iota(places.begin(), places.end(), 0);
    const auto isAllButFirst = [&] {
        return node.is({"masked_select", "narrow", "tensor_split", "cov", "segment_reduce"}) ||
               (node.is({"repeat_interleave"}) && node.tensor("self") != NoValue);
    };
    if (node.is({"index"})) {
        std::erase_if(places, [&](size_t place) {
            return place == 0 || (graph[inputs[place]].dtype != at::kBool && graph[inputs[place]].dtype != at::kByte);
        });
    } else if (isAllButFirst()) {
        std::erase(places, 0);
    } else if (!readsAllItsInputs(node)) {
        places.clear();
    }
    return places;
}

Stack resultsOf(const Node &node, const Tensors &inputs) {
    if (!std::ranges::all_of(inputs, &at::Tensor::is_meta))
        return resultsForZeros(node, inputs, zerosLike);
    if (node.is({"index_select"}) && node.literal("dim").isInt() && inputs[0].dim() > 0)
        return resultsOfIndexSelect(node, inputs);
    if (node.is({"floor_divide"})) // It has no shape rule either, and refuses to divide whole numbers by zero.
        return resultsForZeros(node, inputs, onesLike);
    const size_t batched = batchedInputs(node, inputs);
    try {
        return batched > 0 ? resultsForEmptyBatch(node, inputs, batched) : callBoxed(node, inputs, at::kMeta);
    } catch (const c10::Error &) {
        // What fails on an empty batch most likely has inputs that do not fit, and must say so before they take room.
        return resultsForZeros(node, inputs, batched > 0 ? oneZeroExpandedLike : zerosLike);
    }
}

} // namespace blindspot
