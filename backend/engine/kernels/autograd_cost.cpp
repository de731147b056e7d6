#include "engine/kernels/autograd_cost.h"

#include "graph/layouts.h"

#include <algorithm>

namespace blindspot {
namespace {

bool keepsNothing(const Node &node) {
    if (node.is({"pad"}))
        return node.literal("mode").toStringRef() == "constant";
    return isView(node) || node.isResizing() || node.is({"cat",        "concat",        "stack",
                                                         "add",        "sub",           "rsub",
                                                         "neg",        "sum",           "mean",
                                                         "flip",       "roll",          "to",
                                                         "_to_copy",   "contiguous",    "constant_pad_nd",
                                                         "index",      "index_select",  "index_put",
                                                         "index_put_", "copy_",         "fill_",
                                                         "zero_",      "write_view",    "read_view",
                                                         "paste",      "pixel_shuffle", "pixel_unshuffle",
                                                         "where",      "masked_fill",   "repeat",
                                                         "cumsum",     "im2col",        "roi_align"});
}

bool isProduct(const Node &node) {
    return node.isLinear() || node.is({"mul", "matmul", "bmm", "mm", "einsum", "addcmul"});
}

bool keepsOnlyOutput(const Node &node) {
    return node.is(
        {"relu", "sigmoid", "tanh", "exp", "sqrt", "rsqrt", "softmax", "_softmax", "log_softmax", "_log_softmax"});
}

bool isConvolution(const Node &node) { return node.name().starts_with("conv"); }

bool followsInputLayout(const Node &node) {
    return node.isPointwise() || isConvolution(node) || node.isResizing() || node.name().ends_with("pool2d") ||
           node.is({"cat", "pad", "constant_pad_nd", "flip"});
}

std::vector<ValueId> keptValues(const Node &node, const std::function<bool(ValueId)> &needsGradient) {
    std::vector<ValueId> inputs = node.inputs();
    if (keepsNothing(node))
        return {};
    if (keepsOnlyOutput(node))
        return node.outputs;
    if (isProduct(node) || node.is({"div"})) {
        // Each factor is kept for the gradients of the others.
        std::vector<ValueId> kept;
        const auto differentiated = std::ranges::count_if(inputs, needsGradient);
        for (size_t index = 0; index < inputs.size(); ++index) {
            if (differentiated > (needsGradient(inputs[index]) ? 1 : 0) || (node.is({"div"}) && index == 1))
                kept.push_back(inputs[index]);
        }
        return kept;
    }
    if (node.is({"scaled_dot_product_attention", "attend", "amax", "amin", "linalg_vector_norm", "logsumexp"}))
        inputs.push_back(node.output());
    return inputs;
}

double flops(const Graph &graph, const Node &node) {
    const auto outputs = static_cast<double>(graph[node.output()].elements());
    if (isConvolution(node) || node.isLinear()) {
        const Value &weight = graph[node.inputs().at(1)];
        const bool isTransposed = node.name().starts_with("conv_transpose");
        return 2 *
               static_cast<double>(isTransposed ? graph[node.input()].elements() : graph[node.output()].elements()) *
               static_cast<double>(weight.elements()) / static_cast<double>(std::max<int64_t>(weight.size(0), 1));
    }
    if (node.is({"matmul", "bmm", "mm"}))
        return 2 * outputs * static_cast<double>(graph[node.input()].size(-1));
    if (node.is({"scaled_dot_product_attention", "attend"}))
        return 4 * outputs * static_cast<double>(graph[node.tensor("key")].size(-2));
    return 0;
}

/// At most: roi_align lists an index, a bin and a weight for every pixel that each bin reads.
int64_t roiAlignListBytes(const Graph &graph, const Node &node) {
    const Value &maps = graph[node.input()];
    const Value &pooled = graph[node.output()];
    const int64_t ratio = node.literal("sampling_ratio").toInt();
    const auto pixelsAlong = [&](int64_t axis) {
        const int64_t ofWholeMap = maps.size(axis) + 2 * pooled.size(axis);
        return ratio > 0 ? std::min(2 * ratio * pooled.size(axis), ofWholeMap) : ofWholeMap;
    };
    return pooled.size(0) * pixelsAlong(2) * pixelsAlong(3) * 3 * int64_t{sizeof(int64_t)};
}

} // namespace

Cost autogradCost(const Program &program, const Node &node) {
    const Graph &graph = program.graph();
    const auto needsGradient = [&](ValueId value) { return program.needsGradient(value); };
    Cost cost;
    cost.outputLayout = followsInputLayout(node) ? Layout::LikeInput : Layout::Contiguous;
    cost.keptValues = keptValues(node, needsGradient);
    cost.isView = isView(node);
    cost.reusesGradient = node.is({"reshape", "permute", "add"});

    int64_t inputBytes = 0;
    int64_t outputBytes = 0;
    for (const ValueId input : node.inputs())
        inputBytes += graph[input].bytes();
    for (const ValueId output : node.outputs)
        outputBytes += graph[output].bytes();
    if (node.is({"max_pool2d", "adaptive_max_pool2d"}))
        cost.keptBytes = cost.forwardScratch = graph[node.output()].elements() * int64_t{sizeof(int64_t)};
    if (node.is({"roi_align"})) {
        // It copies the maps and the result to move their channels. Its backward pass sorts the list that it kept.
        cost.keptBytes = roiAlignListBytes(graph, node);
        cost.forwardScratch = inputBytes + outputBytes + 2 * cost.keptBytes;
        cost.backwardScratch = cost.forwardScratch;
    }
    if (node.is({"run_plainly"})) {
        cost.keptBytes = node.literal("kept_bytes").toInt();
        cost.forwardScratch = cost.backwardScratch = node.literal("scratch_bytes").toInt();
    }
    if (isConvolution(node)) // Layouts are converted on the way in and out.
        cost.forwardScratch = cost.backwardScratch = std::max(inputBytes, outputBytes);
    if (isConvolution(node) && program.device().is_cuda()) // cuDNN's workspace can hold both, and the filter.
        cost.forwardScratch = cost.backwardScratch = inputBytes + outputBytes;
    if (node.is({"mul", "div", "pow"})) // A broadcast operand's gradient is formed at full size, then summed.
        cost.backwardScratch = outputBytes;

    const auto traffic = static_cast<double>(inputBytes + outputBytes);
    cost.forward = {flops(graph, node), cost.isView ? 0 : traffic};
    const auto differentiated = static_cast<double>(std::ranges::count_if(node.inputs(), needsGradient));
    cost.backward = {cost.forward.flops * differentiated, cost.reusesGradient ? 0 : traffic};
    return cost;
}

} // namespace blindspot
