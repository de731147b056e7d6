#include "jobs/queue/background_requests.h"

namespace blindspot {

BackgroundRequests::BackgroundRequests(JobQueue &queue) : queue_(queue) {
    settling_.setSingleShot(true);
    settling_.setInterval(150);
    settling_.callOnTimeout(this, &BackgroundRequests::next);
    connect(&queue, &JobQueue::becameIdle, this, &BackgroundRequests::next);
    connect(&queue, &JobQueue::backgroundJobAdvanced, this, &BackgroundRequests::receive);
    connect(&queue, &JobQueue::runAdvanced, this, [this](RunId id, const Event &event) {
        if (std::holds_alternative<Step>(event)) {
            estimates_.learn(queue_.find(id)->run);
            Q_EMIT costChanged();
        }
    });
}

void BackgroundRequests::predict(std::optional<Job> job, bool isTrial) {
    if (isRunning<task::Predict>())
        queue_.dismissBackgroundJob();
    toPredict_ = std::move(job);
    isTrial_ = isTrial;
    if (toPredict_) {
        toPredict_->spec.task = task::Predict{};
        toPredict_->spec.selection = {}; // Nothing is differentiated, so this needs the least memory.
    }
    next();
}

void BackgroundRequests::estimate(std::optional<Job> job) {
    toEstimate_ = std::move(job);
    if (toEstimate_)
        toEstimate_->spec.task = task::Plan{};
    if (isEstimating())
        settling_.start();
    Q_EMIT costChanged();
}

void BackgroundRequests::check(std::optional<Job> job) {
    if (isRunning<task::Check>())
        queue_.dismissBackgroundJob();
    toCheck_ = std::move(job);
    if (toCheck_) {
        toCheck_->spec.task = task::Check{};
        toCheck_->spec.selection = {toCheck_->frame.cameras};
    }
    next();
}

void BackgroundRequests::next() {
    if (settling_.isActive())
        return;
    const bool wantsPlan = isEstimating() && !isTrial_;
    if ((wantsPlan && isRunning<task::Predict>()) || ((wantsPlan || toPredict_) && isRunning<task::Check>()))
        queue_.dismissBackgroundJob();
    if (toCheck_ && toEstimate_) {
        toCheck_->spec.device = toEstimate_->spec.device;
        toCheck_->spec.budgetBytes = toEstimate_->spec.budgetBytes;
    }
    if (const std::optional<Job> &job = wantsPlan ? toEstimate_ : (toPredict_ ? toPredict_ : toCheck_);
        job && queue_.isIdle())
        queue_.runInBackground(*job);
}

void BackgroundRequests::receive(const Run &run, const Event &event) {
    if (run.job.spec.is<task::Predict>()) {
        isTrial_ = isTrial_ && !run.plan && !run.ended;
        if (run.ended)
            toPredict_.reset();
        Q_EMIT predictionAdvanced(run, event);
    } else if (run.ended && run.job.spec.is<task::Check>()) {
        toCheck_.reset();
        Q_EMIT checkEnded(run);
    } else if (run.ended) {
        estimates_.learn(run);
        Q_EMIT costChanged();
    }
}

} // namespace blindspot
