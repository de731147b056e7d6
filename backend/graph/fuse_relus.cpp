#include "graph/passes.h"

#include <algorithm>

namespace blindspot {
namespace {

bool isPlainSum(const Graph &graph, const Node &node) {
    if (!node.is({"add"}) || node.inputs().size() != 2 || node.literal("alpha").toScalar().toDouble() != 1)
        return false;
    const Value &sum = graph[node.output()];
    return std::ranges::all_of(
        node.inputs(), [&](ValueId term) { return graph[term].sizes == sum.sizes && graph[term].dtype == sum.dtype; });
}

} // namespace

void fuseRelus(Graph &graph) {
    const std::vector<int> uses = graph.useCounts();
    const std::vector<size_t> producers = graph.producers();
    for (Node &node : graph.nodes) {
        if (!node.is({"relu", "max_pool2d"}) || producers[node.input()] == NoValue || uses[node.input()] != 1 ||
            !at::isFloatingType(graph[node.input()].dtype))
            continue;
        Node &before = graph.nodes[producers[node.input()]];
        if (node.is({"relu"}) && isPlainSum(graph, before)) {
            node = makeNode("aten::_add_relu.Tensor", {before.arguments[0], before.arguments[1]}, node.outputs,
                            node.module);
        } else if (node.is({"max_pool2d"}) && before.is({"relu"})) {
            // Where the largest is positive it is the same element either way; elsewhere both orders give zero.
            const ValueId pooled = graph.addValueLike(node.output());
            Node relu = makeNode("aten::relu", {Argument::tensor(pooled)}, node.outputs, before.module);
            node.arguments[0] = before.arguments[0];
            node.outputs = {pooled};
            before = std::exchange(node, std::move(relu));
        }
    }
    graph.removeDeadCode();
}

} // namespace blindspot
