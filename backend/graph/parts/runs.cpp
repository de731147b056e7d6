#include "graph/parts/runs.h"

#include "graph/parts/map_axes.h"

#include <ranges>
#include <set>

namespace blindspot {
namespace {

Span readBy(const RunCall &call, Span made) { return call.stencil ? call.stencil->slides[0].reads(made) : made; }

} // namespace

RunCutter::RunCutter(Graph &graph, bool hasHalos)
    : graph_(graph), hasHalos_(hasHalos), uses_(graph.useCounts()), producers_(graph.producers()),
      nodes_(std::exchange(graph.nodes, {})), isTaken_(nodes_.size()) {}

void RunCutter::take(const CallRun &run) {
    for (const size_t member : run | std::views::keys)
        isTaken_[member] = true;
}

CallRun RunCutter::runTo(size_t last, size_t first, int64_t axis) const {
    CallRun run;
    Reads reads;
    std::set<size_t, std::greater<>> pending{last};
    for (; !pending.empty(); pending.erase(pending.begin())) {
        const size_t index = *pending.begin();
        const ViewAxis along = index == last ? axis : axisOfAll(nodes_[index], reads);
        const std::optional<RunCall> call = along ? callAlong(nodes_[index], *along) : std::nullopt;
        if (!call)
            continue;
        run[index] = *call;
        for (size_t position = 0; const ValueId input : nodes_[index].inputs()) {
            reads[input].push_back(call->axes.inputAxes[position++]);
            if (const size_t producer = producers_[input];
                producer != NoValue && producer >= first && !isTaken_[producer])
                pending.insert(producer);
        }
    }
    return run;
}

ViewAxis RunCutter::axisOfAll(const Node &node, Reads &reads) const {
    std::set<ViewAxis> axes;
    for (const ValueId output : node.outputs) {
        if (std::ssize(reads[output]) != uses_[output])
            return {};
        axes.insert(reads[output].begin(), reads[output].end());
    }
    return axes.size() == 1 ? *axes.begin() : ViewAxis();
}

std::optional<RunCall> RunCutter::callAlong(const Node &node, int64_t outputAxis) const {
    const Value &output = graph_[node.output()];
    const std::vector<ValueId> inputs = node.inputs();
    if (node.is({"reshape"})) {
        const Value &input = graph_[node.input()];
        const auto moved = MapAxis{outputAxis, output.size(outputAxis)}.afterReshape(output.sizes, input.sizes);
        if (!moved || moved->cells != input.size(moved->axis))
            return {};
        return RunCall{{{moved->axis}, outputAxis}};
    }
    if (const auto stencil = hasHalos_ && outputAxis == RowAxis ? Stencil::of(graph_, node) : std::nullopt) {
        RunCall call{{std::vector<ViewAxis>(inputs.size()), outputAxis}, stencil};
        call.axes.inputAxes[0] = RowAxis;
        // With more padding, a band could read nothing else.
        return stencil->slides[0].padding <= stencil->slides[0].reach ? std::optional(call) : std::nullopt;
    }
    for (size_t lead = 0; lead < inputs.size(); ++lead) {
        for (int64_t axis = 0; axis < graph_[inputs[lead]].rank(); ++axis) {
            const auto separation = placeByPlace(graph_, node, lead, axis);
            if (separation && separation->outputAxis == outputAxis)
                return RunCall{*separation};
        }
    }
    return {};
}

/// By call, the places that it must make.
std::map<size_t, Span> RunCutter::placesFor(const CallRun &run, Span ofLast) const {
    std::map<size_t, Span> made{{run.rbegin()->first, ofLast}};
    for (const auto &[index, call] : run | std::views::reverse) {
        for (size_t position = 0; const ValueId input : nodes_[index].inputs()) {
            const ViewAxis axis = call.axes.inputAxes[position++];
            if (!axis || !run.contains(producers_[input]))
                continue;
            const Span read = readBy(call, made.at(index)).within({0, graph_[input].size(*axis)});
            Span &known = made.try_emplace(producers_[input], read).first->second;
            known = known.joinedWith(read);
        }
    }
    return made;
}

ValueId RunCutter::addTile(const CallRun &run, Span ofLast) {
    const std::map<size_t, Span> made = placesFor(run, ofLast);
    std::map<ValueId, ValueId> parts;
    for (const auto &entry : run) {
        const RunCall &call = entry.second;
        const Node &original = nodes_[entry.first];
        const Span own = made.at(entry.first);
        Node node = call.stencil ? withPadding(original, {0, call.stencil->slides[1].padding}) : original;
        size_t position = 0;
        node.replaceInputs([&](ValueId input) {
            const ViewAxis axis = call.axes.inputAxes[position++];
            if (!axis)
                return input;
            const bool isPart = parts.contains(input);
            return placesOf(isPart ? parts.at(input) : input, *axis,
                            readBy(call, own).from(isPart ? made.at(producers_[input]).begin : 0), call, node.module);
        });
        for (ValueId &output : node.outputs) {
            Shape sizes = graph_[output].sizes;
            sizes.at(static_cast<size_t>(call.axes.outputAxis)) = own.size();
            const ValueId part = graph_.addValue(graph_[output].dtype, sizes);
            parts[std::exchange(output, part)] = part;
        }
        addCallOnParts(graph_, std::move(node));
    }
    return graph_.nodes.back().output();
}

ValueId RunCutter::placesOf(ValueId value, int64_t axis, Span wanted, const RunCall &call, const std::string &module) {
    const Span inside = wanted.within({0, graph_[value].size(axis)});
    const ValueId narrowed = addNarrow(graph_, value, axis, inside, module);
    if (inside == wanted)
        return narrowed;
    std::vector<Span> places = allPlacesOf(graph_[narrowed]);
    places[RowAxis] = wanted.from(inside.begin);
    return addCrop(graph_, narrowed, places, call.stencil.value_or(Stencil()).fill, module);
}

} // namespace blindspot
