#pragma once

#include "jobs/cost_estimates.h"
#include "jobs/job_queue.h"

namespace blindspot {

/// Keeps an idle worker busy with what the window wants to know: what the next run would cost, what the model
/// makes of the clean frame, and whether it is sound. They come in that order, which is the order of their cost.
class Errands : public QObject {
    Q_OBJECT

public:
    explicit Errands(JobQueue &queue);

    /// Each takes the place of what was asked for before. A trial is of a model that may not load, and comes first.
    void predict(std::optional<Job> job, bool isTrial = false);
    void estimate(std::optional<Job> job);
    /// It takes the device and the budget of the job that is estimated, if there is one.
    void check(std::optional<Job> job);
    void forgetEstimates() { estimates_.clear(); }

    /// Of the job last given to estimate(). Null until it is known.
    const CostEstimate *cost() const { return toEstimate_ ? estimates_.find(*toEstimate_) : nullptr; }
    bool isEstimating() const { return toEstimate_ && cost() == nullptr; }

Q_SIGNALS:
    void predictionAdvanced(const blindspot::Run &run, const blindspot::Event &event);
    void costChanged();
    void checkEnded(const blindspot::Run &run);

private:
    void next();
    bool isRunning(Task task) const { return queue_.errand() != nullptr && queue_.errand()->job.spec.task == task; }
    void receive(const Run &errand, const Event &event);

    JobQueue &queue_;
    CostEstimates estimates_;
    std::optional<Job> toPredict_;
    std::optional<Job> toEstimate_;
    std::optional<Job> toCheck_;
    bool isTrial_ = false;
    QTimer settling_; ///< Runs while the settings may still be changing.
};

} // namespace blindspot
