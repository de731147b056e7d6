#include "graph/passes.h"

#include <map>

namespace blindspot {
namespace {

constexpr int64_t FewestRows = 16;

bool isWorthRewriting(const Graph &graph, const Node &node) {
    if (!node.is({"linear"}) || !at::isFloatingType(graph[node.output()].dtype))
        return false;
    const Value &weight = graph[node.tensor("weight")];
    const ValueId bias = node.tensor("bias");
    return weight.constant.defined() && weight.rank() == 2 && weight.elements() > 0 &&
           (bias == NoValue || graph[bias].sizes == Shape{weight.size(0)}) &&
           graph[node.input()].elements() / weight.size(1) >= FewestRows;
}

} // namespace

void linearAsConvolution(Graph &graph) {
    std::map<ValueId, ValueId> filters;
    for (Node &node : std::exchange(graph.nodes, {})) {
        if (!isWorthRewriting(graph, node)) {
            graph.nodes.push_back(std::move(node));
            continue;
        }
        const at::Tensor weight = graph[node.tensor("weight")].constant;
        const auto [filter, isNew] = filters.try_emplace(node.tensor("weight"));
        if (isNew)
            filter->second = graph.addConstant(weight.unsqueeze(2).unsqueeze(3));
        // The rows become the pixels of an image that is one pixel wide, with its channels last in memory.
        const int64_t rows = graph[node.input()].elements() / weight.size(1);
        const ValueId column = graph.addReshape(node.input(), {1, rows, 1, weight.size(1)}, node.module);
        const ValueId image = graph.addPermute(column, {0, 3, 1, 2}, node.module);
        const ValueId filtered = graph.addValue(graph[node.output()].dtype, {1, weight.size(0), rows, 1});
        graph.addCall("aten::conv2d",
                      {Argument::tensor(image), Argument::tensor(filter->second), node.argument("bias")}, filtered,
                      node.module);
        const ValueId result = graph.addPermute(filtered, {0, 2, 3, 1}, node.module);
        graph.addCall("aten::reshape", {Argument::tensor(result), Argument::of(graph[node.output()].sizes)},
                      node.output(), node.module);
    }
    graph.removeDeadCode();
}

} // namespace blindspot
