#pragma once

#include "core/text.h"
#include "engine/clean_run.h"
#include "engine/memory_plan.h"
#include "graph/parts/cone.h"

namespace blindspot {

struct EngineOptions {
    at::Device device = at::kCPU;
    KernelSet kernels = KernelSet::Fastest;
    bool usesBfloat16 = false;
    bool usesTf32 = false;     ///< The device is told so. What was computed once holds for one setting only.
    bool keepsModules = false; ///< Nothing is folded or moved from one module to another, so each gives what it would.
    CallNames plainCalls;      ///< Those that a CallCheck has found wrong.
    /// Heads are cut into chunks from values of this size on, whatever the budget, which so changes no bit of theirs.
    int64_t largeBytes = 64 * MiB;

    bool operator==(const EngineOptions &) const = default;
};

/// The pixels that may differ from the clean frame's, and that get gradients.
struct PixelChoice {
    std::vector<bool> isViewSelected;
    std::map<size_t, Rects> rects; ///< For the views that are selected only in part.

    auto operator<=>(const PixelChoice &) const = default;
};

/// Takes exact gradients of a model's loss with respect to the selected pixels.
class Engine {
public:
    /// `graph` is as loadModel() returns it. If it names weights, which needs KernelSet::Autograd, those take the
    /// place of the selected views in all that follows. The rest is as for choose().
    Engine(Graph graph, const PixelChoice &choice, const EngineOptions &options, StopCheck checkStop,
           const PixelSource &pixelsOf = {});

    /// It lasts until choose() or setTiled() makes another, which needs a plan and prepare().
    const Program &program() const { return *program_; }
    /// With the frame's inputs as they are now.
    const Graph &wholeGraph() const { return whole_; }
    at::ScalarType pixelType() const;

    /// `pixelsOf` is needed only with rectangles.
    void choose(const PixelChoice &choice, const PixelSource &pixelsOf);
    const PixelChoice &choice() const { return choice_; }
    const std::vector<ConeEnd> &coneEnds() const { return coneEnds_; }
    /// Whether the cone follows this frame's deformable samples, so that another frame needs choose().
    bool isConeForOneFrame() const { return isConeForOneFrame_; }
    /// Takes what frameInputsFor() gives. Returns whether any of it is new.
    bool takeFrameInputs(const Tensors &inputs);

    /// Tiles save memory where maps are large, take longer, and round otherwise. Returns false if nothing changes.
    bool setTiled(bool isTiled);
    bool isTiled() const { return untiled_.has_value(); }

    /// Chooses the fastest plan within the budget, before anything is allocated.
    /// Throws OverBudget, naming the smallest budget that would do, if there is none.
    const Plan &makePlan(const MemoryBudget &memory);
    /// After an allocation has failed: chooses a plan that needs less memory. Returns false if there is none.
    bool tightenPlan();
    const Plan &plan() const { return plan_; }

    /// Computes all that the selected pixels do not affect.
    void prepare(const PixelSource &pixelsOf);
    bool isPrepared() const { return !cached_.empty(); }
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
    void adopt(Graph graph);
    void adopt(Plan plan);
    Executor executorFor(const Tensors &views, uint64_t seed, const PassOptions &options) const;

    EngineOptions options_;
    StopCheck checkStop_;
    Graph whole_;
    Placement placement_;
    PixelChoice choice_;
    std::vector<ConeEnd> coneEnds_;
    bool isConeForOneFrame_ = false;
    std::optional<Graph> untiled_;
    std::unique_ptr<Program> program_;
    MemoryBudget memory_;
    Plan plan_;
    Tensors cached_;
};

} // namespace blindspot
