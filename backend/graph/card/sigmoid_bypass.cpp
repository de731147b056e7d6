#include "graph/card/sigmoid_bypass.h"

#include <ATen/ops/ones.h>
#include <ATen/ops/zeros.h>

#include <map>
#include <set>

namespace blindspot {
namespace {

bool movesElements(const Node &node) {
    return node.is({"reshape", "permute", "slice", "select", "narrow", "split", "split_with_sizes", "tensor_split",
                    "chunk", "unbind", "cat", "concat", "concatenate", "stack", "write_view"});
}

/// The sigmoids that a value's elements may come from and the calls that move them, in the order in which they run.
std::vector<Node> movesBehind(const Graph &graph, size_t reader) {
    std::vector<Node> calls;
    std::set<ValueId> wanted{graph.nodes[reader].input()};
    for (size_t index = reader; index-- > 0;) {
        const Node &node = graph.nodes[index];
        if (std::ranges::none_of(node.outputs, [&](ValueId value) { return wanted.contains(value); }))
            continue;
        if (movesElements(node))
            std::ranges::copy(node.inputs(), std::inserter(wanted, wanted.end()));
        if (movesElements(node) || node.is({"sigmoid", "sigmoid_"}))
            calls.push_back(node);
    }
    std::ranges::reverse(calls);
    return calls;
}

/// Runs the moves on marks, which are set for what a sigmoid gives.
bool isAllFromSigmoids(const Graph &graph, const std::vector<Node> &calls, ValueId scores) {
    std::map<ValueId, at::Tensor> marks;
    for (const Node &node : calls) {
        if (!movesElements(node)) {
            marks[node.output()] = at::ones(graph[node.output()].sizes, at::kBool);
            continue;
        }
        if (std::ranges::none_of(node.inputs(), [&](ValueId value) { return marks.contains(value); }))
            continue;
        Tensors inputs;
        for (const ValueId value : node.inputs())
            inputs.push_back(marks.contains(value) ? marks[value] : at::zeros(graph[value].sizes, at::kBool));
        for (size_t place = 0; const at::Tensor &moved : callNode(node, inputs, at::kCPU))
            marks[node.outputs.at(place++)] = moved;
    }
    return marks.contains(scores) && marks[scores].all().item<bool>();
}

} // namespace

bool bypassSigmoids(Graph &graph, size_t reader) {
    const ValueId scores = graph.nodes[reader].input();
    std::vector<Node> calls = movesBehind(graph, reader);
    if (!isAllFromSigmoids(graph, calls, scores))
        return false;
    std::map<ValueId, ValueId> twins;
    std::vector<Node> copies;
    for (Node &node : calls) {
        if (!movesElements(node)) {
            twins[node.output()] = node.input();
            continue;
        }
        node.replaceInputs([&](ValueId value) { return twins.contains(value) ? twins[value] : value; });
        for (ValueId &output : node.outputs) {
            const ValueId twin = graph.addValueLike(output);
            twins[std::exchange(output, twin)] = twin;
        }
        copies.push_back(std::move(node));
    }
    graph.nodes[reader].arguments.front().values.front() = twins.at(scores);
    graph.nodes.insert(graph.nodes.begin() + static_cast<std::ptrdiff_t>(reader), copies.begin(), copies.end());
    graph.removeDeadCode();
    return true;
}

} // namespace blindspot
