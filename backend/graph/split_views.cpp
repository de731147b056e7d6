#include "graph/parts/view_parts.h"
#include "graph/passes.h"
#include "graph/trace/call_site.h"

#include <algorithm>
#include <set>

namespace blindspot {
namespace {

class ViewSplitter {
public:
    explicit ViewSplitter(Graph &graph)
        : graph_(graph), views_(graph[graph.inputs.at(0)].size(0)), producers_(graph.producers()),
          nodes_(std::exchange(graph.nodes, {})), separations_(nodes_.size()), axes_(graph.values.size()),
          parts_(graph, views_), isJoined_(graph.values.size()) {}

    void run() {
        const ValueId pixels = graph_.inputs.at(0);
        graph_.inputs = markSplit(pixels, 0);
        for (size_t index = 0; index < nodes_.size(); ++index) {
            // Calls that separate are put off until something that mixes the views needs them.
            separations_[index] = findSeparation(nodes_[index]);
            if (const auto &separation = separations_[index]) {
                for (const ValueId output : nodes_[index].outputs)
                    markSplit(output, separation->outputAxis);
            } else if (!pickViews(nodes_[index]) && !keepViewsApart(nodes_[index])) {
                for (const ValueId input : nodes_[index].inputs())
                    join(input);
                graph_.nodes.push_back(nodes_[index]);
            }
        }
        join(graph_.output);
    }

private:
    std::vector<ValueId> &markSplit(ValueId value, int64_t axis) {
        axes_[value] = axis;
        return parts_.of(value, axis);
    }

    std::optional<Separation> findSeparation(const Node &node) const {
        const std::vector<ValueId> inputs = node.inputs();
        std::optional<Separation> separation;
        for (size_t index = 0; index < inputs.size(); ++index) {
            const ViewAxis axis = axes_[inputs[index]];
            if (!axis)
                continue;
            if (!separation)
                separation = separate(graph_, node, index, *axis, views_);
            if (!separation || separation->inputAxes.at(index) != axis)
                return {};
        }
        return separation;
    }

    /// A model that loops over its cameras takes them one by one: each then needs its own view only.
    bool pickViews(const Node &node) {
        if (!node.is({"select", "unbind", "slice", "split", "chunk", "split_with_sizes"}))
            return false;
        const ValueId source = node.input();
        const int64_t given = node.literal("dim").toInt();
        const int64_t axis = given < 0 ? given + graph_[source].rank() : given;
        const auto isOneView = [&](ValueId output) {
            return graph_[output].elements() * views_ == graph_[source].elements();
        };
        if (axes_[source] != axis || graph_[source].size(axis) != views_ ||
            !std::ranges::all_of(node.outputs, isOneView))
            return false;
        const Shape named = node.integers(node.is({"slice"}) ? "start" : "index");
        int64_t view = named.empty() ? 0 : std::max<int64_t>(named[0] < 0 ? named[0] + views_ : named[0], 0);
        for (const ValueId output : node.outputs) {
            const ValueId part = compute(source, static_cast<size_t>(view++));
            graph_.addCall("aten::reshape", {Argument::tensor(part), Argument::of(graph_[output].sizes)}, output,
                           node.module);
        }
        return true;
    }

    /// The card brings views of different sizes to one size, each by itself, and then makes a batch of them.
    bool keepViewsApart(const Node &node) {
        if (node.module != CardModule || !node.is({"cat"}) || node.literal("dim").toInt() != 0)
            return false;
        markSplit(node.output(), 0) = node.inputs();
        return true;
    }

    void join(ValueId value) {
        const ViewAxis axis = axes_[value];
        if (!axis || isJoined_[value])
            return;
        for (size_t view = 0; std::cmp_less(view, views_); ++view)
            compute(value, view);
        const std::string module = producers_[value] == NoValue ? "" : nodes_[producers_[value]].module;
        graph_.addCall("aten::cat", {Argument::list(parts_.of(value, *axis)), Argument::of(*axis)}, value, module);
        isJoined_[value] = true;
    }

    /// Emits the calls, put off so far, that one view's part of `value` depends on.
    ValueId compute(ValueId value, size_t view) {
        std::set<size_t> needed;
        std::vector<ValueId> pending{value};
        while (!pending.empty()) {
            const size_t index = axes_[pending.back()] ? producers_[pending.back()] : NoValue;
            pending.pop_back();
            if (index != NoValue && emitted_.emplace(index, view).second) {
                needed.insert(index);
                std::ranges::copy(nodes_[index].inputs(), std::back_inserter(pending));
            }
        }
        for (const size_t index : needed) {
            if (const auto &separation = separations_[index])
                parts_.addCall(nodes_[index], *separation, view);
        }
        return parts_.of(value, axes_[value].value_or(0))[view];
    }

    Graph &graph_;
    int64_t views_;
    std::vector<size_t> producers_;
    std::vector<Node> nodes_;
    std::vector<std::optional<Separation>> separations_;
    std::vector<ViewAxis> axes_;
    ViewParts parts_;
    std::vector<bool> isJoined_;
    std::set<std::pair<size_t, size_t>> emitted_;
};

} // namespace

void splitViews(Graph &graph) {
    if (graph[graph.inputs.at(0)].size(0) == 1)
        return;
    ViewSplitter(graph).run();
    graph.removeDeadCode();
}

} // namespace blindspot
