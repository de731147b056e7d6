#pragma once

#include "attack/job_context.h"
#include "attack/outputs.h"
#include "graph/graph.h"

namespace blindspot {

/// A model on one frame: from its inputs to named outputs, and back, within the job's budget. The inputs are the
/// selected views as [1, 3, height, width], or the weights for a job that takes their gradient.
///
///     const auto model = makeModel(context, options);
///     model->plan({.heldBytes = ...});
///     model->prepare();
///     Tensors gradients = model->pullBack(pixels, seed, [&](const Outputs &outputs) { return lossGradients; });
class Model {
public:
    struct Options {
        Precision precision = Precision::Float32;
        int64_t earlierPeakBytes = 0; ///< Planned for work that the job does first.
        bool prefersLeanest = false;
        bool followsOtherFrames = false; ///< Then the peak so far is ignored: it was under another budget.
        bool isWatched = false;          ///< It is planned for watch(), and takes no gradient.
    };

    struct Info {
        OutputShapes outputs;
        std::vector<HeadOutput> heads; ///< The card's, with what the outputs have settled.
        at::ScalarType pixelType = at::kFloat;
        int64_t viewBytes = 0;
        int64_t inputBytes = 0;
        int64_t outputBytes = 0;
        int64_t valueBytes = 0;          ///< Of one of the outputs' numbers.
        bool hasIndependentRows = false; ///< Each view makes one row of the outputs, and affects no other.
        bool isRandomised = false;
    };

    /// What the caller needs besides.
    struct CallerMemory {
        int64_t heldBytes = 0;
        int64_t lossBytes = 0; ///< While it has the outputs and their gradients.
        int64_t betweenStepsBytes = 0;
        bool isSumOverRows = false; ///< Its loss, so that views that never mix can take their gradients in turn.
    };

    /// Sentences, or empty where the model cannot tell.
    struct Causes {
        std::string ofNonFinite;
        std::vector<std::string> ofZero;
    };

    /// A tensor that a forward pass makes.
    struct Activation {
        static constexpr int SeveralViews = -1;

        size_t id = 0;
        Shape sizes;
        int64_t bytes = 0;
        int view = SeveralViews; ///< The only one that it comes from.
        /// The head from above whose rows and columns it has, if that is certain.
        std::optional<size_t> laidOutAs;
    };
    struct ModuleOutputs {
        std::string name;
        std::vector<Activation> activations;
    };

    virtual ~Model() = default;

    virtual Info info() const = 0;
    virtual std::vector<Weight> weights() const = 0;

    /// Reports the plan. Throws OverBudget if none fits.
    virtual void plan(const CallerMemory &caller) = 0;
    virtual int64_t plannedPeakBytes() const = 0;
    virtual Breakdown breakdown() const = 0;
    /// Checks whatever makes it differ from plain PyTorch, unless that is known for this device, and reports faults.
    virtual void verify() = 0;
    /// Verifies, and computes what the inputs do not affect. Call it once, before the passes below.
    virtual void prepare() = 0;

    /// `seed` decides what a randomised model draws. The outputs last only as long as the call that is given them.
    virtual void predict(const Tensors &inputs, uint64_t seed, const std::function<void(const Outputs &)> &use) = 0;
    /// The same, without the work of the views that are skipped.
    virtual void query(const Tensors &inputs, uint64_t seed, const std::function<void(const Outputs &)> &use) = 0;

    /// `lossGradients` may be called several times. Its first and last calls get true outputs.
    virtual Tensors pullBack(const Tensors &inputs, uint64_t seed,
                             const std::function<Outputs(const Outputs &)> &lossGradients) = 0;
    /// With their autograd history, for derivatives of a higher order. This keeps to no plan.
    virtual Outputs recordedOutputs(const Tensors &inputs, uint64_t seed) const = 0;
    /// From now on pullBack() and query() skip these views of the frame, whose pixels will not change. Only with
    /// independent rows.
    virtual void skipViews(const Tensors &pixels, uint64_t seed, const std::vector<bool> &isSkipped) = 0;

    /// Those that watch() can show under the plan, in the order in which they run.
    virtual std::vector<ModuleOutputs> moduleOutputs() const = 0;
    /// A forward pass, which shows `see` each tensor under its Activation::id. That must not keep or change it.
    virtual void watch(const Tensors &inputs, uint64_t seed,
                       const std::function<void(size_t id, const at::Tensor &)> &see) = 0;

    /// Watches the pullBack() that `repeatPass` makes, and says why its gradient is not finite, or zero in those views.
    virtual Causes diagnose(const std::function<void()> &repeatPass, const std::vector<size_t> &zeroViews) = 0;
    /// A sentence on why finite differences may disagree with the gradient.
    virtual std::string causeOfMismatch() const = 0;
    /// As in "in module 'head'". Empty unless it is known to draw random numbers in eval mode.
    virtual std::string placeOfRandomness() const = 0;
};

/// Loads the job's model, unless it is loaded. Throws BadInput or OverBudget.
std::unique_ptr<Model> makeModel(const JobContext &context, const Model::Options &options);

} // namespace blindspot
