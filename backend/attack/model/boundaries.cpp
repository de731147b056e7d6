#include "attack/model/boundaries.h"

#include "engine/speed.h"
#include "graph/layouts.h"
#include "graph/view_axis.h"

#include <ATen/core/function_schema.h>

namespace blindspot {
namespace {

/// By node, whether `first` is among what it follows from.
std::vector<bool> nodesAfter(const Program &program, ValueId first, const Node &reader) {
    const Graph &graph = program.graph();
    std::vector<bool> follows(graph.values.size());
    std::vector<bool> isAfter;
    for (size_t index = 0; index < graph.nodes.size(); ++index) {
        const Node &node = graph.nodes[index];
        // Other calls may read the map's rectangles, and stay within the cone.
        isAfter.push_back(node.outputs == reader.outputs ||
                          std::ranges::any_of(program.inputs(index), [&](ValueId input) {
                              return follows[input] || (input == first && node.module == reader.module);
                          }));
        for (const ValueId output : node.outputs)
            follows[output] = isAfter.back();
    }
    return isAfter;
}

/// By node, whether it follows from several views.
std::vector<bool> nodesOfSeveralViews(const Program &program) {
    const std::vector<size_t> views = sourceViews(program.graph());
    std::vector<bool> mixes;
    for (const Node &node : program.graph().nodes)
        mixes.push_back(views[node.output()] == SeveralViews);
    return mixes;
}

Boundary boundaryAt(std::string kind, const Node &call, const Engine &engine, const std::vector<bool> &isAfter) {
    const Program &program = engine.program();
    const StepPlan &step = engine.plan().step;
    Boundary boundary{std::move(kind), call.schema().name(), call.module};
    double all = 0;
    for (const size_t node : program.stepNodes()) {
        const Cost &cost = program.cost(node);
        const double seconds = NominalSpeed.secondsFor(cost.forward) +
                               (program.isDifferentiated(node) ? NominalSpeed.secondsFor(cost.backward) : 0);
        all += seconds;
        boundary.workShare += isAfter[node] ? seconds : 0;
        boundary.keptBytes += isAfter[node] ? step.forecast.heldBytes[node] : 0;
    }
    boundary.workShare = all > 0 ? boundary.workShare / all : 0;
    return boundary;
}

} // namespace

std::vector<Boundary> boundariesOf(const Engine &engine) {
    const Program &program = engine.program();
    std::vector<Boundary> found;
    for (const ConeEnd &end : engine.coneEnds()) {
        const Boundary boundary = boundaryAt(end.isFull ? Boundary::ConeFills : Boundary::ConeEnds, end.call, engine,
                                             nodesAfter(program, end.map, end.call));
        if (found.empty() || boundary.workShare > found.front().workShare)
            found = {boundary};
    }
    const std::vector<bool> mixes = nodesOfSeveralViews(program);
    for (size_t index = 0; index < mixes.size(); ++index) {
        // Putting the views side by side is not what mixes them.
        if (const Node &node = program.graph().nodes[index];
            mixes[index] && !isView(node) && !node.is({"cat", "stack"})) {
            found.push_back(boundaryAt(Boundary::ViewsJoin, node, engine, mixes));
            break;
        }
    }
    return found;
}

std::vector<Region> reachOf(const Engine &engine, const Frame &frame) {
    std::map<size_t, Rects> byView;
    for (const ConeEnd &end : engine.coneEnds()) {
        const auto [height, width] = frame.sizeOf(end.view);
        const Rect whole{{{0, height}, {0, width}}};
        for (const Rect &rect : end.reach)
            byView[end.view].push_back(overlapOf(rect, whole));
    }
    std::vector<Region> regions;
    for (const auto &[view, rects] : byView) {
        for (const auto &[rows, columns] : merged(rects))
            regions.push_back({frame.cameras[view], static_cast<int>(columns.begin), static_cast<int>(rows.begin),
                               static_cast<int>(columns.size()), static_cast<int>(rows.size())});
    }
    return regions;
}

} // namespace blindspot
