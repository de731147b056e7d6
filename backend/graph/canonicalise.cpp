#include "graph/passes.h"

#include <ATen/core/function_schema.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/scalar_tensor.h>

#include <numeric>
#include <set>

namespace blindspot {
namespace {

bool isIdentity(const Graph &graph, const Node &node) {
    if (node.is({"contiguous", "clone", "alias", "lift_fresh", "lift_fresh_copy"}))
        return true;
    if (node.is({"dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout"}))
        return !node.isRandom();
    if (node.is({"to", "_to_copy"}))
        return graph[node.input()].dtype == graph[node.output()].dtype;
    if (node.is({"reshape", "expand"}))
        return graph[node.input()].sizes == graph[node.output()].sizes;
    return node.is({"slice"}) && graph[node.input()].sizes == graph[node.output()].sizes;
}

bool reinterpretsElements(const Node &node) {
    return node.is({"view_as_complex"}) || (node.is({"view"}) && node.schema().overload_name() == "dtype");
}

Shape permutation(const Node &node, int64_t rank) {
    const auto wrapped = [&](int64_t axis) { return static_cast<size_t>(axis < 0 ? axis + rank : axis); };
    Shape axes(static_cast<size_t>(rank));
    std::iota(axes.begin(), axes.end(), 0);
    if (node.is({"permute"})) {
        for (size_t index = 0; const int64_t axis : node.integers("dims"))
            axes.at(index++) = static_cast<int64_t>(wrapped(axis));
    } else if (rank >= 2 && node.is({"t", "mT"})) {
        std::swap(axes[wrapped(-1)], axes[wrapped(-2)]);
    } else if (rank >= 2) {
        std::swap(axes.at(wrapped(node.arguments[1].literal.toInt())),
                  axes.at(wrapped(node.arguments[2].literal.toInt())));
    }
    return axes;
}

Shape movedAxes(const Node &node, int64_t rank) {
    // With each axis as long as its number, the result's sizes are the order.
    Shape axes(static_cast<size_t>(rank));
    std::iota(axes.begin(), axes.end(), 0);
    return callNode(node, {at::empty(axes, at::kMeta)}, at::kMeta).front().sizes().vec();
}

/// For the operators that read only the size or the type of their input.
std::optional<at::Scalar> fillOf(const Node &node) {
    if (node.is({"zeros_like", "new_zeros", "empty_like", "new_empty", "empty"}))
        return 0;
    if (node.is({"ones_like", "new_ones"}))
        return 1;
    if (node.is({"full_like", "new_full"}))
        return node.literal("fill_value").toScalar();
    return {};
}

Node respelt(Graph &graph, Node node) {
    if (node.outputs.empty())
        return node;
    const auto as = [&](std::string_view op, const Shape &numbers) {
        return makeNode(op, {Argument::tensor(node.input()), Argument::of(numbers)}, node.outputs, node.module);
    };
    if (node.is({"view", "_unsafe_view", "reshape", "view_as", "reshape_as", "flatten", "unflatten", "ravel", "squeeze",
                 "unsqueeze"}))
        return as("aten::reshape", graph[node.output()].sizes);
    if (node.is({"expand", "expand_as", "broadcast_to"}))
        return as("aten::expand", graph[node.output()].sizes);
    if (node.is({"permute", "transpose", "swapaxes", "swapdims", "t", "mT"}))
        return as("aten::permute", permutation(node, graph[node.input()].rank()));
    if (node.is({"movedim", "moveaxis"}))
        return as("aten::permute", movedAxes(node, graph[node.input()].rank()));
    if (node.is({"narrow"}) && node.tensor("start") != NoValue) { // The trace has made it a constant.
        node.argument("start") = Argument::of(graph[node.tensor("start")].constant.item<int64_t>());
        return makeNode("aten::narrow", node.arguments, node.outputs, node.module);
    }
    if (node.is({"_convolution"})) { // A trace's spelling, with switches for cuDNN at its end.
        constexpr size_t ConvolutionArguments = 9;
        node.arguments.resize(ConvolutionArguments);
        return makeNode("aten::convolution", node.arguments, node.outputs, node.module);
    }
    // These two would otherwise seem to depend on the pixels of every view.
    const Value &result = graph[node.output()];
    if (node.is({"type_as"}) || (node.is({"to"}) && node.tensor("other") != NoValue))
        return makeNode("aten::to.dtype", {Argument::tensor(node.input()), Argument::of(result.dtype)}, node.outputs,
                        node.module);
    if (const std::optional<at::Scalar> fill = fillOf(node))
        return makeNode(
            "aten::expand",
            {Argument::tensor(graph.addConstant(at::scalar_tensor(*fill, result.dtype))), Argument::of(result.sizes)},
            node.outputs, node.module);
    return node;
}

} // namespace

void canonicalise(Graph &graph) {
    std::vector<ValueId> replacement(graph.values.size());
    std::iota(replacement.begin(), replacement.end(), 0);
    std::set<ValueId> zeros;
    for (Node &exported : std::exchange(graph.nodes, {})) {
        exported.replaceInputs([&](ValueId value) { return replacement[value]; });
        // torchvision passes zeros for no bias. They are not a constant, so no batch norm could be folded into them.
        if (exported.is({"zeros"}))
            zeros.insert(exported.output());
        else if (exported.is({"conv2d"}) && zeros.contains(exported.tensor("bias")))
            exported.argument("bias") = {};
        if (reinterpretsElements(exported)) {
            // These alone fail on unexpected strides.
            const ValueId source = exported.input();
            exported.arguments[0] = Argument::tensor(graph.addCall("aten::contiguous", {Argument::tensor(source)},
                                                                   graph.addValueLike(source), exported.module));
            graph.nodes.push_back(std::move(exported));
            continue;
        }
        Node node = respelt(graph, std::move(exported));
        if (isIdentity(graph, node))
            replacement[node.output()] = node.input();
        else
            graph.nodes.push_back(std::move(node));
    }
    graph.output = replacement[graph.output];
    graph.removeDeadCode();
}

} // namespace blindspot
