#pragma once

#include "graph/graph.h"

namespace blindspot {

/// The base of passes that replace a pattern of calls, which they find from its last call.
class Fuser {
public:
    explicit Fuser(Graph &graph)
        : graph_(graph), uses_(graph.useCounts()), producers_(graph.producers()),
          nodes_(std::exchange(graph.nodes, {})) {}
    virtual ~Fuser() = default;

    /// Every match is rewritten. A shorter match inside a longer one is left without a reader, and removed.
    void run() {
        for (const Node &node : nodes_) {
            if (!fuse(node))
                graph_.nodes.push_back(node);
        }
        graph_.removeDeadCode();
    }

protected:
    /// If a pattern ends in `node`, appends calls that make its outputs and returns true.
    virtual bool fuse(const Node &node) = 0;

    /// The call that makes `value`, if only one argument reads that.
    const Node *soleProducer(ValueId value) const {
        return uses_[value] == 1 && producers_[value] != NoValue ? &nodes_[producers_[value]] : nullptr;
    }

    Graph &graph_;

private:
    std::vector<int> uses_;
    std::vector<size_t> producers_;
    std::vector<Node> nodes_;
};

} // namespace blindspot
