#pragma once

#include "graph/parts/stencil.h"

#include <map>

namespace blindspot {

/// A call of a run, and the axes along which its tensors are cut.
struct RunCall {
    Separation axes;
    std::optional<Stencil> stencil;
};

/// Calls by their index. Only the last one's output is read by any other call.
using CallRun = std::map<size_t, RunCall>;

/// Rebuilds a graph with some runs of calls made for only a part of one axis.
class RunCutter {
public:
    /// Takes the graph's nodes away. `hasHalos` lets runs along an image's rows go through convolutions and pools.
    RunCutter(Graph &graph, bool hasHalos);

    const std::vector<Node> &nodes() const { return nodes_; }
    /// NoValue unless a call makes the value, and only one reads it.
    size_t soleProducerOf(ValueId value) const { return uses_[value] == 1 ? producers_[value] : NoValue; }

    /// Goes back from `last` as far as `first`, and takes each call whose outputs only the run reads, all along one
    /// axis.
    CallRun runTo(size_t last, size_t first, int64_t axis) const;
    /// Keeps its calls out of later runs.
    void take(const CallRun &run);
    bool isTaken(size_t index) const { return isTaken_[index]; }
    /// Appends the calls that make those places of the run's result.
    ValueId addTile(const CallRun &run, Span ofLast);

private:
    using Reads = std::map<ValueId, std::vector<ViewAxis>>;

    ViewAxis axisOfAll(const Node &node, Reads &reads) const;
    std::optional<RunCall> callAlong(const Node &node, int64_t outputAxis) const;
    std::map<size_t, Span> placesFor(const CallRun &run, Span ofLast) const;
    ValueId placesOf(ValueId value, int64_t axis, Span wanted, const RunCall &call, const std::string &module);

    Graph &graph_;
    bool hasHalos_;
    std::vector<int> uses_;
    std::vector<size_t> producers_;
    std::vector<Node> nodes_;
    std::vector<bool> isTaken_;
};

constexpr int64_t RowAxis = 2;

} // namespace blindspot
