#include "engine/engine.h"

#include "core/errors.h"
#include "engine/kernels/product_loops.h"
#include "graph/parts/tiles.h"
#include "graph/parts/view_by_view.h"
#include "graph/passes.h"

#include <ATen/ops/zeros_like.h>

namespace blindspot {
namespace {

// As parts of EngineOptions::largeBytes: a chunk, the smallest map that is tiled, and the smallest value that a tiled
// program makes again in each step.
constexpr int64_t ChunksPerLarge = 4;
constexpr int64_t TiledMapsPerLarge = 4;
constexpr int64_t UncachedPerLarge = 256;
constexpr int64_t TilesPerLargestMap = 8;

Graph optimised(Graph graph, const EngineOptions &options) {
    if (options.kernels != KernelSet::Autograd && !options.keepsModules) {
        foldBatchNorm(graph);
        foldScales(graph);
        fuseRelus(graph);
    }
    splitViews(graph);
    // What follows makes calls and shapes that splitViews could not see through.
    if (options.kernels != KernelSet::Autograd) {
        fuseSamplers(graph);
        fuseGathers(graph);
        if (!options.keepsModules)
            dropUnreadPlaces(graph);
    }
    if (options.kernels == KernelSet::Fastest && options.device.is_cpu() &&
        product::areFastest(graph[graph.inputs.front()].dtype)) {
        fuseAttention(graph);
        if (!options.usesBfloat16 && !options.keepsModules)
            fuseRowMoves(graph);
    }
    if (options.usesBfloat16)
        useBfloat16(graph);
    for (Weight &weight : graph.weights) {
        graph.values[weight.value].constant.reset();
        graph.inputs.push_back(weight.value);
        weight.tensor = weight.tensor.to(options.device);
    }
    for (FrameInput &given : graph.frameInputs)
        given.tensor = given.tensor.to(options.device);
    return graph;
}

/// By view: its rectangles, all of it, or nothing.
std::vector<Rects> changedPixels(const Graph &graph, const PixelChoice &choice) {
    std::vector<Rects> changed(graph.inputs.size());
    for (size_t view = 0; view < changed.size(); ++view) {
        const Value &pixels = graph[graph.inputs[view]];
        const auto part = choice.rects.find(view);
        if (part != choice.rects.end() && !part->second.empty())
            changed[view] = part->second;
        else if (choice.isViewSelected.at(view))
            changed[view] = {{{{0, pixels.size(2)}, {0, pixels.size(3)}}}};
    }
    return changed;
}

} // namespace

Engine::Engine(Graph graph, const PixelChoice &choice, const EngineOptions &options, StopCheck checkStop,
               const PixelSource &pixelsOf)
    : options_(options), checkStop_(std::move(checkStop)), whole_(optimised(std::move(graph), options)),
      placement_(options.device, options.kernels, options.plainCalls) {
    placement_.takeWeights(whole_);
    choose(choice, pixelsOf);
}

at::ScalarType Engine::pixelType() const { return whole_[whole_.inputs.front()].dtype; }

void Engine::choose(const PixelChoice &choice, const PixelSource &pixelsOf) {
    unprepare();
    Graph graph = whole_;
    std::optional<CleanRun> clean;
    const auto cleanValue = [&](ValueId value) {
        if (!clean)
            clean.emplace(whole_, placement_, pixelsOf, checkStop_);
        return clean->valueOf(value);
    };
    const bool isLean = options_.kernels != KernelSet::Autograd;
    coneEnds_ = isLean && !choice.rects.empty() ? keepToCone(graph, changedPixels(graph, choice), cleanValue)
                                                : std::vector<ConeEnd>();
    isConeForOneFrame_ = clean.has_value();
    clean.reset();
    if (isLean)
        cutIntoChunks(graph, {options_.largeBytes, options_.largeBytes / ChunksPerLarge});
    choice_ = choice;
    untiled_.reset();
    adopt(std::move(graph));
}

void Engine::adopt(Graph graph) {
    std::vector<bool> isSelected = choice_.isViewSelected;
    if (!graph.weights.empty()) {
        isSelected.assign(isSelected.size(), false);
        isSelected.resize(graph.inputs.size(), true);
    }
    unprepare();
    plan_ = {};
    graph.frameInputs.clear(); // They change, so only whole_ holds them.
    // The old program goes last, so that the weights keep the layouts that both read.
    program_ = std::make_unique<Program>(std::move(graph), isSelected, placement_,
                                         isTiled() ? options_.largeBytes / UncachedPerLarge : INT64_MAX);
    placement_.layOutForward();
}

bool Engine::takeFrameInputs(const Tensors &inputs) {
    bool isNew = false;
    for (size_t index = 0; index < inputs.size(); ++index) {
        at::Tensor &held = whole_.frameInputs.at(index).tensor;
        if (!inputs[index].equal(held.cpu())) {
            unprepare();
            held.reset();
            held = inputs[index].to(options_.device);
            isNew = true;
        }
    }
    return isNew;
}

bool Engine::setTiled(bool isTiled) {
    if (untiled_ && !isTiled) {
        Graph untiled = std::move(*untiled_);
        untiled_.reset();
        adopt(std::move(untiled));
        return true;
    }
    if (untiled_ || !isTiled || options_.kernels == KernelSet::Autograd)
        return false;
    Graph tiled = program_->graph();
    const int64_t largest = largestMapBytes(tiled);
    const bool hasTiles = largest >= options_.largeBytes / TiledMapsPerLarge &&
                          cutIntoTiles(tiled, {largest / 2 + 1, largest / TilesPerLargestMap});
    if (computePartsApart(tiled))
        orderByView(tiled);
    else if (!hasTiles)
        return false;
    untiled_ = program_->graph();
    adopt(std::move(tiled));
    return true;
}

void Engine::adopt(Plan plan) {
    plan_ = std::move(plan);
    placement_.keepBackward(plan_.keepsBackwardWeights);
}

const Plan &Engine::makePlan(const MemoryBudget &memory) {
    memory_ = memory;
    adopt(planMemory(*program_, memory));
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
    const std::optional<Plan> leaner = planLeaner(*program_, memory_, plan_);
    if (leaner)
        adopt(*leaner);
    return leaner.has_value();
}

void Engine::prepare(const PixelSource &pixelsOf) {
    const Graph &graph = program_->graph();
    Tensors values = givenValues(whole_, graph.values.size());
    for (size_t view = 0; view < graph.inputs.size(); ++view) {
        if (const ValueId clean = program_->cleanInput(view); clean != NoValue)
            values[clean] = pixelsOf(view);
    }
    Executor executor(*program_, std::move(values), 0);
    executor.run(onceSchedule(*program_), {}, checkStop_);
    cached_ = executor.takeValues();
}

Executor Engine::executorFor(const Tensors &views, uint64_t seed, const PassOptions &options) const {
    Tensors values = cached_;
    for (size_t index = 0; index < program_->selectedInputs().size(); ++index)
        values.at(program_->selectedInputs()[index]) = views.at(index);
    return {*program_, std::move(values), seed, options};
}

void Engine::predict(const Tensors &views, uint64_t seed, const OutputHandler &onLogits,
                     const PassOptions &options) const {
    executorFor(views, seed, options).run(forwardSchedule(*program_), onLogits, checkStop_);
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
        const at::Tensor gradient = executor.takeGradient(program_->selectedInputs()[index]);
        gradients.push_back(gradient.defined() ? gradient : at::zeros_like(views[index]));
    }
    return gradients;
}

} // namespace blindspot
