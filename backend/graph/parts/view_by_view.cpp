#include "graph/parts/view_by_view.h"

#include "graph/parts/view_parts.h"

#include <ATen/WrapDimUtils.h>

#include <algorithm>
#include <numeric>
#include <set>

namespace blindspot {
namespace {

class PartMaker {
public:
    explicit PartMaker(Graph &graph)
        : graph_(graph), views_(std::ssize(graph.inputs)), uses_(graph.useCounts()),
          nodes_(std::exchange(graph.nodes, {})), reads_(graph.values.size()), separations_(nodes_.size()),
          parts_(graph, views_) {}

    bool run() {
        for (size_t index = nodes_.size(); index-- > 0;)
            noteReads(index);
        for (size_t index = 0; index < nodes_.size(); ++index) {
            const Node &node = nodes_[index];
            if (const std::optional<Separation> &separation = separations_[index])
                addForEachView(node, *separation);
            else if (const ViewAxis axis = axisCutBy(node); axis && parts_.has(node.input(), *axis))
                handOver(node, parts_.of(node.input(), *axis));
            else
                graph_.nodes.push_back(node);
        }
        return std::ranges::any_of(separations_, &std::optional<Separation>::has_value);
    }

private:
    ViewAxis axisCutBy(const Node &node) const {
        if (!node.is({"chunk"}) || std::ssize(node.outputs) != views_)
            return {};
        const Value &whole = graph_[node.input()];
        const int64_t axis = at::maybe_wrap_dim(node.literal("dim").toInt(), whole.rank());
        return whole.size(axis) % views_ == 0 ? axis : ViewAxis();
    }

    void noteReads(size_t index) {
        const Node &node = nodes_[index];
        if (const ViewAxis axis = axisCutBy(node)) {
            reads_[node.input()].push_back(*axis);
            return;
        }
        std::set<int64_t> axes;
        for (const ValueId output : node.outputs) {
            if (std::ssize(reads_[output]) != uses_[output])
                return;
            axes.insert(reads_[output].begin(), reads_[output].end());
        }
        const std::optional<Separation> found = axes.size() == 1 ? separationTo(node, *axes.begin()) : std::nullopt;
        if (!found)
            return;
        for (size_t position = 0; const ValueId input : node.inputs()) {
            if (const ViewAxis axis = found->inputAxes[position++])
                reads_[input].push_back(*axis);
        }
        separations_[index] = found;
    }

    std::optional<Separation> separationTo(const Node &node, int64_t outputAxis) const {
        const std::vector<ValueId> inputs = node.inputs();
        for (size_t lead = 0; lead < inputs.size() && !node.is({"write_view"}); ++lead) {
            const Value &input = graph_[inputs[lead]];
            for (int64_t axis = 0; axis < input.rank(); ++axis) {
                const bool divides = input.size(axis) > 0 && input.size(axis) % views_ == 0;
                auto found = divides ? separate(graph_, node, lead, axis, views_) : std::nullopt;
                if (found && found->outputAxis == outputAxis && found->inputAxes[lead] == axis)
                    return found;
            }
        }
        return {};
    }

    void addForEachView(const Node &node, const Separation &separation) {
        for (size_t view = 0; view < graph_.inputs.size(); ++view)
            parts_.addCall(node, separation, view);
    }

    void handOver(const Node &cut, const std::vector<ValueId> &parts) {
        for (size_t view = 0; const ValueId output : cut.outputs)
            graph_.addCall("aten::reshape", {Argument::tensor(parts[view++]), Argument::of(graph_[output].sizes)},
                           output, cut.module);
    }

    Graph &graph_;
    int64_t views_;
    std::vector<int> uses_;
    std::vector<Node> nodes_;
    std::vector<std::vector<int64_t>> reads_; ///< By value, the axes along which its readers cut it.
    std::vector<std::optional<Separation>> separations_;
    ViewParts parts_;
};

/// Where a call goes in the order.
struct ViewTurn {
    int joinsAfter = 0;
    std::set<size_t> views;   ///< That its inputs come from since they last joined.
    std::set<size_t> readers; ///< The views of the calls that read it, and NoValue for a shared one.

    size_t view() const {
        const std::set<size_t> &decisive = views.empty() ? readers : views;
        return decisive.size() == 1 ? *decisive.begin() : NoValue;
    }
};

std::vector<ViewTurn> turnsOf(const Graph &graph) {
    std::vector<size_t> viewOf(graph.values.size(), NoValue);
    for (size_t view = 0; view < graph.inputs.size(); ++view) {
        viewOf[graph.inputs[view]] = view;
        if (view < graph.cleanInputs.size() && graph.cleanInputs[view] != NoValue)
            viewOf[graph.cleanInputs[view]] = view;
    }
    std::vector<ViewTurn> turns;
    for (const Node &node : graph.nodes) {
        ViewTurn &turn = turns.emplace_back();
        for (const ValueId input : node.inputs())
            turn.views.insert(viewOf[input]);
        turn.views.erase(NoValue);
        for (const ValueId output : node.outputs)
            viewOf[output] = turn.view();
    }
    const std::vector<size_t> producers = graph.producers();
    for (size_t index = turns.size(); index-- > 0;) {
        const ViewTurn &turn = turns[index];
        for (const ValueId input : graph.nodes[index].inputs()) {
            if (producers[input] == NoValue)
                continue;
            ViewTurn &earlier = turns[producers[input]];
            const bool joins = viewOf[input] != NoValue && turn.view() == NoValue;
            earlier.joinsAfter = std::max(earlier.joinsAfter, turn.joinsAfter + (joins ? 1 : 0));
            earlier.readers.insert(turn.view());
        }
    }
    return turns;
}

} // namespace

bool computePartsApart(Graph &graph) { return graph.inputs.size() > 1 && PartMaker(graph).run(); }

void orderByView(Graph &graph) {
    const std::vector<ViewTurn> turns = turnsOf(graph);
    std::vector<size_t> order(turns.size());
    std::iota(order.begin(), order.end(), 0);
    // Shared calls come first, since NoValue wraps to 0.
    std::ranges::stable_sort(
        order, {}, [&](size_t index) { return std::pair(-turns[index].joinsAfter, turns[index].view() + 1); });
    std::vector<Node> nodes = std::exchange(graph.nodes, {});
    for (const size_t index : order)
        graph.nodes.push_back(std::move(nodes[index]));
}

} // namespace blindspot
