#include "graph/parts/tiles.h"

#include "graph/layouts.h"
#include "graph/parts/runs.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace blindspot {
namespace {

/// How many calls after a large value its run may end. Longer runs would have wide halos.
constexpr size_t LongestRun = 96;

class Tiler {
public:
    Tiler(Graph &graph, TileSizes sizes, bool hasHalos)
        : graph_(graph), sizes_(sizes), hasHalos_(hasHalos), cutter_(graph, hasHalos), nodes_(cutter_.nodes()) {}

    bool run() {
        std::map<size_t, CallRun> runs;
        std::set<size_t> large; // Not yet in a run.
        for (size_t index = 0; index < nodes_.size(); ++index) {
            std::erase_if(large,
                          [&](size_t earlier) { return cutter_.isTaken(earlier) || earlier + LongestRun < index; });
            if (CallRun found = large.empty() ? CallRun() : bestRunTo(index, *large.begin()); !found.empty()) {
                cutter_.take(found);
                runs[index] = std::move(found);
            } else if (bytesMadeBy(index) >= sizes_.largeBytes) {
                large.insert(index);
            }
        }
        for (size_t index = 0; index < nodes_.size(); ++index) {
            if (runs.contains(index))
                addTiles(runs.at(index));
            else if (!cutter_.isTaken(index))
                graph_.nodes.push_back(nodes_[index]);
        }
        return !runs.empty();
    }

private:
    int64_t bytesMadeBy(size_t index) const {
        return isView(nodes_[index]) ? 0 : graph_[nodes_[index].output()].bytes();
    }

    int64_t largestBytesOf(const CallRun &run) const {
        int64_t bytes = 0;
        for (const size_t index : run | std::views::keys)
            bytes = std::max(bytes, bytesMadeBy(index));
        return bytes;
    }

    CallRun bestRunTo(size_t last, size_t first) const {
        const Node &node = nodes_[last];
        const Value &output = graph_[node.output()];
        CallRun best;
        // The views' rows are joined last, and the engine looks for that call.
        if (node.outputs.size() != 1 || isView(node) || node.is({"cat"}))
            return best;
        for (int64_t axis = 0; axis < output.rank(); ++axis) {
            if (output.size(axis) < 4 || (hasHalos_ && (axis != RowAxis || output.rank() != 4)))
                continue;
            CallRun found = cutter_.runTo(last, first, axis);
            const int64_t worthCutting = std::max(output.bytes() * (hasHalos_ ? 2 : 3), sizes_.largeBytes);
            if (largestBytesOf(found) >= worthCutting && found.size() > best.size())
                best = std::move(found);
        }
        return best;
    }

    void addTiles(const CallRun &run) {
        const auto &[last, call] = *run.rbegin();
        const ValueId result = nodes_[last].output();
        const int64_t places = graph_[result].size(call.axes.outputAxis);
        const int64_t count = std::clamp<int64_t>((largestBytesOf(run) - 1) / sizes_.tileBytes + 1, 2, places);
        std::vector<ValueId> tiles;
        tiles.reserve(static_cast<size_t>(count));
        for (int64_t tile = 0; tile < count; ++tile)
            tiles.push_back(cutter_.addTile(run, {tile * places / count, (tile + 1) * places / count}));
        graph_.addCall("aten::cat", {Argument::list(tiles), Argument::of(call.axes.outputAxis)}, result,
                       nodes_[last].module);
    }

    Graph &graph_;
    TileSizes sizes_;
    bool hasHalos_;
    RunCutter cutter_;
    const std::vector<Node> &nodes_;
};

} // namespace

void cutIntoChunks(Graph &graph, TileSizes sizes) { Tiler(graph, sizes, /*hasHalos=*/false).run(); }

bool cutIntoTiles(Graph &graph, TileSizes sizes) { return Tiler(graph, sizes, /*hasHalos=*/true).run(); }

int64_t largestMapBytes(const Graph &graph) {
    int64_t bytes = 0;
    for (const Node &node : graph.nodes)
        bytes = std::max(bytes, Stencil::of(graph, node) ? graph[node.output()].bytes() : 0);
    return bytes;
}

} // namespace blindspot
