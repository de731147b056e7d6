#pragma once

#include "jobs/queue/cost_estimates.h"
#include "jobs/queue/job_queue.h"

namespace blindspot {

/// Asks an idle worker for what the window shows besides runs: the next run's cost, the prediction on the
/// clean frame, and the model's check. They are asked in that order, the cheapest first.
class BackgroundRequests : public QObject {
    Q_OBJECT

public:
    explicit BackgroundRequests(JobQueue &queue);

    /// Each replaces the earlier request of its kind. A trial is of a newly chosen model, and goes before the others.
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
    template <class Kind> bool isRunning() const {
        return queue_.backgroundRun() != nullptr && queue_.backgroundRun()->job.spec.is<Kind>();
    }
    void receive(const Run &run, const Event &event);

    JobQueue &queue_;
    CostEstimates estimates_;
    std::optional<Job> toPredict_;
    std::optional<Job> toEstimate_;
    std::optional<Job> toCheck_;
    bool isTrial_ = false;
    QTimer settling_; ///< Runs while the settings may still be changing.
};

} // namespace blindspot
