#include "graph/parts/runs.h"
#include "graph/passes.h"

#include <ATen/WrapDimUtils.h>

namespace blindspot {

void dropUnreadPlaces(Graph &graph) {
    RunCutter cutter(graph, /*hasHalos=*/false);
    const std::vector<Node> &nodes = cutter.nodes();
    std::map<size_t, CallRun> runs; // By the call that selects from it.
    for (size_t index = 0; index < nodes.size(); ++index) {
        const Node &node = nodes[index];
        const size_t last = node.is({"select"}) ? cutter.soleProducerOf(node.input()) : NoValue;
        if (last == NoValue || nodes[last].outputs.size() != 1 || cutter.isTaken(last))
            continue;
        const Value &whole = graph[node.input()];
        const int64_t axis = at::maybe_wrap_dim(node.literal("dim").toInt(), whole.rank());
        if (CallRun run = whole.size(axis) > 1 ? cutter.runTo(last, 0, axis) : CallRun(); !run.empty()) {
            cutter.take(run);
            cutter.take({{index, {}}});
            runs[index] = std::move(run);
        }
    }
    for (size_t index = 0; index < nodes.size(); ++index) {
        Node node = nodes[index];
        if (const auto found = runs.find(index); found != runs.end()) {
            const int64_t places = graph[node.input()].size(node.literal("dim").toInt());
            const int64_t place = at::maybe_wrap_dim(node.literal("index").toInt(), places);
            node.arguments[0] = Argument::tensor(cutter.addTile(found->second, {place, place + 1}));
            node.argument("index") = Argument::of(0);
        } else if (cutter.isTaken(index)) {
            continue;
        }
        graph.nodes.push_back(std::move(node));
    }
}

} // namespace blindspot
