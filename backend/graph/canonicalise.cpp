#include "graph/passes.h"

#include <ATen/core/function_schema.h>

#include <numeric>

namespace blindspot {
namespace {

bool isIdentity(const Graph &graph, const Node &node) {
    if (node.is({"contiguous", "clone", "alias", "lift_fresh", "lift_fresh_copy"}))
        return true;
    if (node.is({"dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout"}))
        return !node.isRandom();
    if (node.is({"to", "_to_copy", "type_as"}))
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

Node respelt(const Graph &graph, Node node) {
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
    return node;
}

} // namespace

void canonicalise(Graph &graph) {
    std::vector<ValueId> replacement(graph.values.size());
    std::iota(replacement.begin(), replacement.end(), 0);
    for (Node &exported : std::exchange(graph.nodes, {})) {
        exported.replaceInputs([&](ValueId value) { return replacement[value]; });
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
