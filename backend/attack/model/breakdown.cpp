#include "attack/model/breakdown.h"

#include "engine/speed.h"

#include <algorithm>
#include <set>

namespace blindspot {
namespace {

constexpr size_t MostRows = 28;

/// "layers.0.norm" is "layers.0" at depth 2.
std::string ancestorOf(const std::string &module, int depth) {
    size_t end = 0;
    for (int level = 0; level < depth && end != std::string::npos; ++level)
        end = module.find('.', end + 1);
    return module.empty() ? "(top)" : module.substr(0, end);
}

int deepestThatFits(const PlainAutograd &plain) {
    int depth = 1;
    for (; depth < 8; ++depth) {
        std::set<std::string> rows;
        for (const auto &[module, bytes] : plain.keptByModule) {
            if (bytes > 0)
                rows.insert(ancestorOf(module, depth + 1));
        }
        if (rows.size() > MostRows)
            break;
    }
    return depth;
}

} // namespace

PlainAutograd::PlainAutograd(const Graph &graph) {
    const Program program(graph, {true}, {at::kCPU, KernelSet::Autograd});
    const Forecast forecast = Planner(program, graph[graph.output].bytes()).within(INT64_MAX).forecast;
    stepBytes = forecast.peakBytes;
    for (size_t node = 0; node < graph.nodes.size(); ++node)
        keptByModule[graph.nodes[node].module] += forecast.heldBytes[node];
}

std::vector<ModuleMemory> memoryByModule(const PlainAutograd &plain, const Engine &engine) {
    const Program &program = engine.program();
    const StepPlan &step = engine.plan().step;
    const int depth = deepestThatFits(plain);
    std::vector<ModuleMemory> rows;
    std::map<std::string, double> forwardSeconds;
    const auto rowOf = [&](const std::string &module) -> ModuleMemory & {
        const std::string name = ancestorOf(module, depth);
        const auto found = std::ranges::find(rows, name, &ModuleMemory::name);
        return found != rows.end() ? *found : rows.emplace_back(ModuleMemory{name});
    };
    for (size_t node = 0; node < program.graph().nodes.size(); ++node) {
        ModuleMemory &row = rowOf(program.graph().nodes[node].module);
        row.keptBytes += step.forecast.heldBytes[node];
        forwardSeconds[row.name] += program.varies(program.graph().nodes[node].output())
                                        ? NominalSpeed.secondsFor(program.cost(node).forward)
                                        : 0;
    }
    for (const Instruction &instruction : step.schedule) {
        ModuleMemory &row = rowOf(program.graph().nodes[instruction.node].module);
        if (instruction.isRepeat && forwardSeconds[row.name] > 0)
            row.recomputedShare +=
                NominalSpeed.secondsFor(program.cost(instruction.node).forward) / forwardSeconds[row.name];
    }
    for (const auto &[module, bytes] : plain.keptByModule)
        rowOf(module).plainBytes += bytes;
    std::erase_if(rows, [](const ModuleMemory &row) {
        return row.plainBytes == 0 && row.keptBytes == 0 && row.recomputedShare == 0;
    });
    return rows;
}

} // namespace blindspot
