#pragma once

#include "engine/executor.h"
#include "engine/planner.h"

namespace blindspot {

/// What the engine must know of the memory around it.
struct MemoryBudget {
    int64_t budgetBytes = INT64_MAX; ///< For everything, the rest of this struct included.
    int64_t fixedBytes = 0;          ///< Held throughout: libraries, weights, and the caller's tensors.
    int64_t lossBytes = 0;           ///< What the loss needs beside the logits and their gradient.
    int64_t betweenStepsBytes = 0;   ///< What the caller needs while no step runs, gradients included.
    int64_t peakSoFarBytes = 0;      ///< What loading the model took.
    double slackShare = 0;           ///< Of a step's tensors: what the allocator loses to pages that are partly used.
    bool prefersLeanest = false;     ///< Over the fastest plan that fits.
};

struct EngineOptions {
    at::Device device = at::kCPU;
    KernelSet kernels = KernelSet::Fastest;
    bool usesBfloat16 = false;
    bool usesTf32 = false; ///< The device is told so. What was computed once holds for one setting only.
    CallNames plainCalls;  ///< Those that a CallCheck has found wrong.

    bool operator==(const EngineOptions &) const = default;
};

struct Plan {
    StepPlan step;
    int64_t peakBytes = 0;      ///< All told.
    int64_t cachedBytes = 0;    ///< Computed once, and held for every step.
    double recomputedShare = 0; ///< Of the forward pass's work.
};

/// Takes exact gradients of a model's loss with respect to the selected views' pixels.
class Engine {
public:
    /// `graph` is as loadModel() returns it. If it names weights, which needs KernelSet::Autograd, those take the
    /// place of the selected views in all that follows.
    Engine(Graph graph, const std::vector<bool> &isViewSelected, const EngineOptions &options, StopCheck checkStop);

    const Program &program() const { return program_; }
    at::ScalarType pixelType() const;

    /// Chooses the fastest plan within the budget, before anything is allocated.
    /// Throws OverBudget, naming the smallest budget that would do, if there is none.
    const Plan &makePlan(const MemoryBudget &memory);
    /// After an allocation has failed: chooses a plan that needs less memory. Returns false if there is none.
    bool tightenPlan();
    const Plan &plan() const { return plan_; }

    /// Computes all that the selected pixels do not affect. `pixelsOf` gives a view as [1, 3, height, width].
    void prepare(const std::function<at::Tensor(size_t view)> &pixelsOf);
    /// Frees what prepare() computed.
    void unprepare() { cached_.clear(); }

    /// `views` are the selected ones, in order. `seed` decides what a randomised model draws.
    void predict(const Tensors &views, uint64_t seed, const OutputHandler &onLogits,
                 const PassOptions &options = {}) const;
    Tensors gradient(const Tensors &views, uint64_t seed, const OutputHandler &lossGradient,
                     const PassOptions &options = {}) const;
    /// The logits with their history, for derivatives of a higher order. Only with KernelSet::Autograd, and unplanned.
    at::Tensor recordedLogits(const Tensors &views, uint64_t seed) const;

private:
    Executor executorFor(const Tensors &views, uint64_t seed, const PassOptions &options) const;
    /// The step may take `stepBytes`, or without that, whatever the budget leaves.
    Plan planWithin(std::optional<int64_t> stepBytes) const;

    Program program_;
    StopCheck checkStop_;
    MemoryBudget memory_;
    Plan plan_;
    Tensors cached_;
};

} // namespace blindspot
