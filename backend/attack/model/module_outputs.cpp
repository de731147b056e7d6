#include "attack/model/module_outputs.h"

#include <algorithm>
#include <map>
#include <set>

namespace blindspot {
namespace {

constexpr size_t MostModules = 64;

bool liesIn(const std::string &module, const std::string &ancestor) {
    return module.starts_with(ancestor) && (module.size() == ancestor.size() || module[ancestor.size()] == '.');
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
    const auto activationOf = [&](ValueId value) {
        return Model::Activation{value, graph[value].sizes, graph[value].bytes(), views[value]};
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
