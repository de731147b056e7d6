#pragma once

#include "attack/job_context.h"
#include "attack/objective.h"
#include "attack/view.h"

namespace blindspot {

/// A model on one frame, as an attack sees it: selected pixels go in; loss and gradient come out, within the budget.
class Victim {
public:
    struct Options {
        Precision precision = Precision::Float32;
        int inputCopies = 1;          ///< Of the selected views, or the weights, that the caller will hold.
        int64_t earlierPeakBytes = 0; ///< Planned for work that the job does first.
        bool prefersLeanest = false;
        bool followsOtherFrames = false; ///< Their peaks, under what was free then, have no bearing on this plan.
    };

    struct Pass {
        int number = 0;      ///< A randomised model draws the same for the same.
        double progress = 0; ///< The share of its start's steps that an attack has taken.
    };

    struct Gradient {
        Tensors views;
        Score score;
    };

    /// Loads the model, unless it is loaded, and makes a plan. Throws OverBudget if either does not fit.
    Victim(JobContext context, const Options &options);

    int64_t plannedPeakBytes() const { return engine_.plan().peakBytes; }
    const std::vector<SelectedView> &views() const { return views_; }
    /// Whether each view has a row of the output, and a part of the loss, to itself.
    bool hasIndependentViews() const;
    bool isRandomised() const;
    /// One tensor for each of views().
    Tensors cleanPixels() const;
    Breakdown breakdown() const;

    /// Compares the engine's calls with the plain ones, unless that has been done for this model and device, and says
    /// which take the plain route. prepare() does so too.
    void checkCalls();
    /// Computes what the selected pixels do not affect. Call it once, before what follows.
    void prepare();
    /// The first pixels given to any of these are taken for the clean ones.
    Score predict(const Tensors &pixels, int pass);
    /// Finite, and zero outside the selection. Fills in the step's prediction and gradient heatmap.
    Gradient gradient(const Tensors &pixels, const Pass &pass, Step &step);
    /// As the engine gives it, also for a job whose inputs are the weights.
    Gradient rawGradient(const Tensors &inputs, const Pass &pass, Probe *probe = nullptr);
    /// From now on gradients pass over these independent views, whose pixels will stay as they are.
    void rest(const Tensors &pixels, const std::vector<bool> &isResting);

    /// For what needs more than the loss and its gradient.
    const Engine &engine() const { return engine_; }
    const Objective &objective() const { return objective_; }
    uint64_t seedOf(int pass, int repeat = 0) const;

private:
    Engine &load(Precision precision);
    const Value &logits() const;
    bool isFiller(size_t view) const { return view + static_cast<size_t>(frame_.fillerViews) >= frame_.cameras.size(); }
    void plan(const Options &options);
    void reportPlan() const;
    Score evaluate(const at::Tensor &logits, at::Tensor *gradient, double progress);
    Tensors gradientWithinMemory(const Tensors &inputs, uint64_t seed, const OutputHandler &lossGradient, Probe *probe);
    void explain(const Tensors &pixels, const Pass &pass, int64_t nonFinite, const std::vector<size_t> &blindViews);

    JobContext context_;
    const JobSpec &spec_;
    const Frame &frame_;
    Options options_;
    int64_t budgetBytes_;
    Engine &engine_;
    Objective objective_;
    std::vector<SelectedView> views_;
    Breakdown fixed_;
    Tensors restingRows_; ///< By view of the frame. Empty if none rests.
    bool hasSeenOutput_ = false;
    bool hasTakenGradient_ = false;
    bool hasWarnedOfNonFinite_ = false;
};

} // namespace blindspot
