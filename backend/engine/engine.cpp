#include "engine/engine.h"

#include "core/errors.h"
#include "core/text.h"
#include "engine/speed.h"
#include "graph/passes.h"

#include <ATen/ops/zeros_like.h>

namespace blindspot {
namespace {

Graph optimised(Graph graph, const EngineOptions &options) {
    if (options.kernels != KernelSet::Autograd) {
        foldBatchNorm(graph);
        fuseRelus(graph);
    }
    splitViews(graph);
    // What follows makes calls and shapes that splitViews could not see through.
    if (options.kernels != KernelSet::Autograd) {
        fuseSamplers(graph);
        fuseGathers(graph);
    }
    if (options.kernels == KernelSet::Fastest && options.device.is_cpu())
        linearAsConvolution(graph);
    if (options.usesBfloat16)
        useBfloat16(graph);
    for (Weight &weight : graph.weights) {
        graph.values[weight.value].constant.reset();
        graph.inputs.push_back(weight.value);
        weight.tensor = weight.tensor.to(options.device);
    }
    return graph;
}

Program programOf(Graph graph, std::vector<bool> isSelected, const EngineOptions &options) {
    if (!graph.weights.empty()) {
        isSelected.assign(isSelected.size(), false);
        isSelected.resize(graph.inputs.size(), true);
    }
    return {std::move(graph), isSelected, options.device, options.kernels, options.plainCalls};
}

} // namespace

Engine::Engine(Graph graph, const std::vector<bool> &isViewSelected, const EngineOptions &options, StopCheck checkStop)
    : program_(programOf(optimised(std::move(graph), options), isViewSelected, options)),
      checkStop_(std::move(checkStop)) {}

at::ScalarType Engine::pixelType() const { return program_.graph()[program_.graph().inputs.front()].dtype; }

Plan Engine::planWithin(std::optional<int64_t> stepBytes) const {
    const Graph &graph = program_.graph();
    const Forecast once = simulate(program_, onceSchedule(program_), 0);
    int64_t unselectedBytes = 0;
    for (const ValueId input : graph.inputs)
        unselectedBytes += program_.varies(input) ? 0 : graph[input].bytes();

    const int64_t heldBytes = memory_.fixedBytes + once.remainingBytes;
    const int64_t floorBytes = std::max({memory_.peakSoFarBytes, memory_.fixedBytes + unselectedBytes + once.peakBytes,
                                         heldBytes + memory_.betweenStepsBytes});
    const int64_t allowedBytes = std::max(memory_.prefersLeanest ? 0 : memory_.budgetBytes, floorBytes);
    const auto scaled = [](int64_t bytes, double factor) {
        return static_cast<int64_t>(std::min(static_cast<double>(bytes) * factor, 1e18));
    };
    const double swelling = 1 + memory_.slackShare;
    Plan plan;
    plan.step =
        planStep(program_, memory_.lossBytes, stepBytes.value_or(scaled(allowedBytes - heldBytes, 1 / swelling)));
    plan.peakBytes = std::max(floorBytes, heldBytes + scaled(plan.step.forecast.peakBytes, swelling));
    plan.cachedBytes = once.remainingBytes;
    const double forwardSeconds = NominalSpeed.secondsFor(simulate(program_, forwardSchedule(program_), 0).work);
    plan.recomputedShare =
        forwardSeconds > 0 ? NominalSpeed.secondsFor(plan.step.forecast.repeatedWork) / forwardSeconds : 0;
    return plan;
}

const Plan &Engine::makePlan(const MemoryBudget &memory) {
    memory_ = memory;
    plan_ = planWithin({});
    if (plan_.peakBytes > memory.budgetBytes) {
        // Rounded up with room to spare, since the fixed part is measured and differs a little from run to run.
        const int64_t enough = (plan_.peakBytes / (8 * MiB) + 2) * 8;
        throw OverBudget("No plan fits a budget of " + formatBytes(memory.budgetBytes) +
                             "; the smallest that surely would is --budget " + std::to_string(enough) + "MiB.",
                         enough * MiB);
    }
    return plan_;
}

bool Engine::tightenPlan() {
    Plan tighter = planWithin(plan_.step.forecast.peakBytes / 4 * 3);
    if (tighter.step.forecast.peakBytes >= plan_.step.forecast.peakBytes)
        return false;
    plan_ = std::move(tighter);
    return true;
}

void Engine::prepare(const std::function<at::Tensor(size_t)> &pixelsOf) {
    const Graph &graph = program_.graph();
    Tensors values;
    for (const Value &value : graph.values)
        values.push_back(value.constant);
    for (size_t view = 0; view < graph.inputs.size(); ++view) {
        if (!program_.varies(graph.inputs[view]))
            values[graph.inputs[view]] = pixelsOf(view);
    }
    Executor executor(program_, std::move(values), 0);
    executor.run(onceSchedule(program_), {}, checkStop_);
    cached_ = executor.takeValues();
}

Executor Engine::executorFor(const Tensors &views, uint64_t seed, const PassOptions &options) const {
    Tensors values = cached_;
    for (size_t index = 0; index < program_.selectedInputs().size(); ++index)
        values.at(program_.selectedInputs()[index]) = views.at(index);
    return {program_, std::move(values), seed, options};
}

void Engine::predict(const Tensors &views, uint64_t seed, const OutputHandler &onLogits,
                     const PassOptions &options) const {
    executorFor(views, seed, options).run(forwardSchedule(program_), onLogits, checkStop_);
}

at::Tensor Engine::recordedLogits(const Tensors &views, uint64_t seed) const {
    return executorFor(views, seed, {}).runUnderAutograd(checkStop_);
}

Tensors Engine::gradient(const Tensors &views, uint64_t seed, const OutputHandler &lossGradient,
                         const PassOptions &options) const {
    Executor executor = executorFor(views, seed, options);
    executor.run(plan_.step.schedule, lossGradient, checkStop_);
    Tensors gradients;
    for (size_t index = 0; index < views.size(); ++index) {
        const at::Tensor gradient = executor.takeGradient(program_.selectedInputs()[index]);
        gradients.push_back(gradient.defined() ? gradient : at::zeros_like(views[index]));
    }
    return gradients;
}

} // namespace blindspot
