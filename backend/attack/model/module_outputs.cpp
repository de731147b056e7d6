#include "attack/model/module_outputs.h"

#include <algorithm>
#include <map>
#include <set>

namespace blindspot {
namespace {

constexpr size_t MostModules = 64;

bool liesIn(const std::string &path, const std::string &ancestor) {
    return path.starts_with(ancestor) && (path.size() == ancestor.size() || path[ancestor.size()] == '.');
}

size_t depthOf(const std::string &module) { return static_cast<size_t>(std::ranges::count(module, '.')) + 1; }

constexpr int FromNoView = -2;

/// By value: the one view that it comes from, Activation::SeveralViews or FromNoView.
std::vector<int> viewsOfValues(const Graph &graph) {
    std::vector<int> views(graph.values.size(), FromNoView);
    for (int view = 0; const ValueId input : graph.inputs)
        views[input] = view++;
    for (const Node &node : graph.nodes) {
        int own = FromNoView;
        for (const ValueId input : node.inputs()) {
            if (views[input] != FromNoView)
                own = own == FromNoView || own == views[input] ? views[input] : Model::Activation::SeveralViews;
        }
        for (const ValueId output : node.outputs)
            views[output] = own;
    }
    return views;
}

/// What the card has packed into the output for that head.
std::optional<ValueId> partOfHead(const Graph &graph, const std::vector<size_t> &producers, size_t head) {
    const size_t parts = graph.heads.size() + graph.states.size();
    if (parts == 1 || producers[graph.output] == NoValue)
        return parts == 1 ? std::optional(graph.output) : std::nullopt;
    const Node &packing = graph.nodes[producers[graph.output]];
    return packing.is({"cat"}) && packing.inputs().size() == parts ? std::optional(packing.inputs()[head])
                                                                   : std::nullopt;
}

bool isOneMap(const Value &value) {
    return value.rank() == 4 && value.size(0) == 1 && value.size(2) > 1 && value.size(3) > 1;
}

/// Whether each place of the call's output lies where that of its input does, at whatever resolution.
bool keepsPlaces(const Node &node, const Value &input, const Value &output) {
    if (node.is({"slice", "narrow", "cat", "split", "split_with_sizes", "chunk", "reshape", "view"}))
        return input.size(2) == output.size(2) && input.size(3) == output.size(3);
    return node.isPointwise() || node.isResizing() || node.is({"clone", "contiguous", "alias", "dropout"}) ||
           std::ranges::any_of(std::array{"conv", "pool", "norm", "softmax", "relu"},
                               [&](const char *word) { return node.name().find(word) != std::string_view::npos; });
}

/// The metres that a head's picture spans behind, to the right, ahead and to the left, in its own frame.
std::vector<double> reachOf(const HeadOutput &head) {
    const OutputCard &card = head.card;
    if (const std::optional<GridCard> grid = card.isCenterPoint() ? card.boxGrid() : card.grid)
        return {grid->range.at(0), grid->range.at(1), grid->range.at(3), grid->range.at(4)};
    const double ahead = card.metresPerCell * static_cast<double>(head.sizes.at(2)) / 2;
    const double aside = card.metresPerCell * static_cast<double>(head.sizes.at(3)) / 2;
    return {-ahead, -aside, ahead, aside};
}

/// Marks what leads to `part` with its places kept, unless an earlier head has.
void followBack(const Graph &graph, const std::vector<size_t> &producers, ValueId part, size_t head,
                std::map<ValueId, size_t> &heads) {
    std::set<ValueId> seen{part};
    for (std::vector<ValueId> open{part}; !open.empty();) {
        const ValueId value = open.back();
        open.pop_back();
        if (producers[value] == NoValue)
            continue;
        const Node &node = graph.nodes[producers[value]];
        const bool isOfCard = node.module.starts_with('(');
        if (!isOfCard && (!isOneMap(graph[value]) || !heads.emplace(value, head).second))
            continue;
        for (const ValueId input : node.inputs()) {
            const bool follows = isOfCard || (isOneMap(graph[input]) && keepsPlaces(node, graph[input], graph[value]));
            if (follows && seen.insert(input).second)
                open.push_back(input);
        }
    }
}

/// A shape cannot tell a map from its mirror image, so each head from above is followed back until a call turns it.
std::map<ValueId, size_t> headsFromAbove(const Graph &graph, const std::vector<size_t> &producers) {
    std::map<ValueId, size_t> heads;
    std::vector<double> drawnReach; // Heatmaps are laid over the first head from above.
    for (size_t head = 0; head < graph.heads.size(); ++head) {
        const OutputCard &card = graph.heads[head].card;
        const std::optional<ValueId> part = partOfHead(graph, producers, head);
        if (!card.isGridFromAbove() || (!card.isCenterPoint() && graph.heads[head].sizes.size() < 4))
            continue;
        drawnReach = drawnReach.empty() ? reachOf(graph.heads[head]) : drawnReach;
        if (!part || card.classAxis.value_or(1) != 1 || reachOf(graph.heads[head]) != drawnReach)
            continue;
        followBack(graph, producers, *part, head, heads);
    }
    return heads;
}

/// A module's outputs are the values that it makes and a call outside it reads.
std::map<std::string, std::set<ValueId>> leavingValues(const Graph &graph, const std::vector<bool> &counts) {
    const std::vector<size_t> producers = graph.producers();
    std::map<std::string, std::set<ValueId>> outputs;
    const auto leave = [&](ValueId value, const std::string &reader) {
        if (!counts[value] || producers[value] == NoValue)
            return;
        for (std::string module = graph.nodes[producers[value]].module;
             !module.empty() && !module.starts_with('(') && !liesIn(reader, module);) {
            outputs[module].insert(value);
            const size_t dot = module.rfind('.');
            module.resize(dot == std::string::npos ? 0 : dot);
        }
    };
    for (const Node &node : graph.nodes) {
        for (const ValueId input : node.inputs())
            leave(input, node.module);
    }
    leave(graph.output, "");
    return outputs;
}

/// Where a module passes on just what its last child gives, the child stands for both.
std::map<std::set<ValueId>, std::string> downTo(const std::map<std::string, std::set<ValueId>> &outputs, size_t depth) {
    std::map<std::set<ValueId>, std::string> modules;
    for (const auto &[module, values] : outputs) {
        if (depthOf(module) <= depth)
            modules[values] = module;
    }
    return modules;
}

} // namespace

std::vector<Model::ModuleOutputs> moduleOutputsOf(const Engine &engine) {
    const Graph &graph = engine.wholeGraph();
    const Program &program = engine.program();
    const std::vector<int> views = viewsOfValues(graph);
    const std::vector<size_t> makers = program.graph().producers();
    std::vector<bool> counts(views.size());
    for (ValueId value = 0; value < counts.size(); ++value)
        counts[value] = views[value] != FromNoView && at::isFloatingType(graph[value].dtype);

    std::map<std::string, std::set<ValueId>> outputs = leavingValues(graph, counts);
    std::erase_if(outputs, [&](const auto &module) {
        return std::ranges::any_of(module.second, [&](ValueId value) {
            return makers[value] == NoValue || !program.varies(value) ||
                   program.graph()[value].sizes != graph[value].sizes;
        });
    });
    constexpr size_t MostDepth = 16;
    size_t depth = 1;
    while (depth < MostDepth && downTo(outputs, depth + 1).size() <= MostModules)
        ++depth;

    // Views run one after another, so the modules are put in the order in which they first give something.
    const std::vector<size_t> producers = graph.producers();
    std::multimap<std::pair<size_t, std::ptrdiff_t>, Model::ModuleOutputs> ordered;
    const std::map<ValueId, size_t> heads = headsFromAbove(graph, producers);
    const auto activationOf = [&](ValueId value) {
        return Model::Activation{value, graph[value].sizes, graph[value].bytes(), views[value],
                                 heads.contains(value) ? std::optional(heads.at(value)) : std::nullopt};
    };
    for (const auto &[values, name] : downTo(outputs, depth)) {
        Model::ModuleOutputs module{name};
        std::ranges::transform(values, std::back_inserter(module.activations), activationOf);
        const ValueId first = std::ranges::min(values, {}, [&](ValueId value) { return producers[value]; });
        ordered.emplace(std::pair(producers[first], -std::ssize(name)), std::move(module));
    }
    std::vector<Model::ModuleOutputs> modules;
    for (auto &[place, module] : ordered)
        modules.push_back(std::move(module));
    if (views[graph.output] != FromNoView)
        modules.push_back({"(output)", {activationOf(graph.output)}});
    return modules;
}

} // namespace blindspot
