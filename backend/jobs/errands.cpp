#include "jobs/errands.h"

namespace blindspot {

Errands::Errands(JobQueue &queue) : queue_(queue) {
    settling_.setSingleShot(true);
    settling_.setInterval(150);
    settling_.callOnTimeout(this, &Errands::next);
    connect(&queue, &JobQueue::becameIdle, this, &Errands::next);
    connect(&queue, &JobQueue::errandAdvanced, this, &Errands::receive);
    connect(&queue, &JobQueue::runAdvanced, this, [this](RunId id, const Event &event) {
        if (std::holds_alternative<Step>(event)) {
            estimates_.learn(queue_.find(id)->run);
            Q_EMIT costChanged();
        }
    });
}

void Errands::predict(std::optional<Job> job, bool isTrial) {
    if (isRunning(Task::Predict))
        queue_.dismissErrand();
    toPredict_ = std::move(job);
    isTrial_ = isTrial;
    if (toPredict_) {
        toPredict_->spec.task = Task::Predict;
        toPredict_->spec.selection = {}; // Nothing is differentiated, so this needs the least memory.
    }
    next();
}

void Errands::estimate(std::optional<Job> job) {
    toEstimate_ = std::move(job);
    if (toEstimate_)
        toEstimate_->spec.task = Task::Plan;
    if (isEstimating())
        settling_.start();
    Q_EMIT costChanged();
}

void Errands::check(std::optional<Job> job) {
    if (isRunning(Task::Check))
        queue_.dismissErrand();
    toCheck_ = std::move(job);
    if (toCheck_) {
        toCheck_->spec.task = Task::Check;
        toCheck_->spec.selection = {toCheck_->frame.cameras};
    }
    next();
}

void Errands::next() {
    if (settling_.isActive())
        return;
    const bool wantsPlan = isEstimating() && !isTrial_;
    if ((wantsPlan && isRunning(Task::Predict)) || ((wantsPlan || toPredict_) && isRunning(Task::Check)))
        queue_.dismissErrand();
    if (toCheck_ && toEstimate_) {
        toCheck_->spec.device = toEstimate_->spec.device;
        toCheck_->spec.budgetBytes = toEstimate_->spec.budgetBytes;
    }
    if (const std::optional<Job> &job = wantsPlan ? toEstimate_ : (toPredict_ ? toPredict_ : toCheck_);
        job && queue_.isIdle())
        queue_.runErrand(*job);
}

void Errands::receive(const Run &errand, const Event &event) {
    if (errand.job.spec.task == Task::Predict) {
        isTrial_ = isTrial_ && !errand.plan && !errand.ended;
        if (errand.ended)
            toPredict_.reset();
        Q_EMIT predictionAdvanced(errand, event);
    } else if (errand.ended && errand.job.spec.task == Task::Check) {
        toCheck_.reset();
        Q_EMIT checkEnded(errand);
    } else if (errand.ended) {
        estimates_.learn(errand);
        Q_EMIT costChanged();
    }
}

} // namespace blindspot
