#pragma once

#include "attack/loaded_model.h"
#include "attack/objective.h"
#include "attack/view.h"
#include "engine/device.h"
#include "protocol/job.h"

namespace blindspot {

/// What a job runs with.
struct JobContext {
    const Job &job;
    Device &device;
    LoadedModel &model;
    EventSink report;
    std::function<double()> seconds;          ///< A clock that stands still during pauses.
    std::function<Array<uint8_t>(int)> fetch; ///< A part of the job's checkpoint.

    int64_t budgetBytes() const { return job.spec.budgetBytes.value_or(device.defaultBudgetBytes()); }
};

/// A model on one frame, as an attack sees it: selected pixels go in; loss and gradient come out, within the budget.
class Victim {
public:
    struct Options {
        Precision precision = Precision::Float32;
        int pixelCopies = 1;          ///< Of the selected views, that the caller will hold.
        int64_t earlierPeakBytes = 0; ///< Planned for work that the job does first.
        bool prefersLeanest = false;
    };

    /// Loads the model, unless it is loaded, and makes a plan. Throws OverBudget if either does not fit.
    Victim(JobContext context, const Options &options);

    int64_t plannedPeakBytes() const { return engine_.plan().peakBytes; }
    const std::vector<SelectedView> &views() const { return views_; }
    /// One tensor for each of views().
    Tensors cleanPixels() const;
    /// [views, 3, height, width], with zeros for the views that are not selected.
    Array<float> overAllViews(const std::function<at::Tensor(size_t)> &ofSelectedView) const;
    Breakdown breakdown() const;

    /// Computes what the selected pixels do not affect. Call it once, before what follows.
    void prepare();
    /// The first pixels given to either of these are taken for the clean ones.
    /// A randomised model draws the same for the same `pass`.
    Prediction predict(const Tensors &pixels, int pass);
    /// Finite, and zero outside the selection. Fills in the step's prediction and gradient heatmap.
    Tensors gradient(const Tensors &pixels, int pass, Step &step);

private:
    Engine &load(Precision precision);
    const Value &logits() const;
    void plan(const Options &options);
    void reportPlan() const;
    uint64_t seedOf(int pass) const;
    Tensors gradientWithinMemory(const Tensors &pixels, uint64_t seed, const OutputHandler &lossGradient);

    JobContext context_;
    const JobSpec &spec_;
    const Frame &frame_;
    int64_t budgetBytes_;
    Engine &engine_;
    Objective objective_;
    std::vector<SelectedView> views_;
    Breakdown fixed_;
    bool hasTakenGradient_ = false;
    bool hasWarnedOfNonFinite_ = false;
};

} // namespace blindspot
