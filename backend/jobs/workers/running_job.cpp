#include "jobs/workers/running_job.h"

#include "jobs/options/camera_order.h"
#include "protocol/devices.h"

namespace blindspot {

RunningJob::RunningJob(const Job &job, std::vector<Place> places, QObject *parent)
    : QObject(parent), places_(std::move(places)) {
    if (job.purpose == Purpose::Keep && job.modelSha256.empty()) // A run that goes on has its arrays in order already.
        cameraOrder_ = assumedCameraOrder(job);
    if (places_.size() > 1)
        collator_.emplace(job, places_.size());
    for (size_t lane = 0; lane < places_.size(); ++lane) {
        Job own = collator_ ? SweepCollator::laneJob(job) : job;
        own.spec.device = places_[lane].device;
        own.workerCount = static_cast<int>(std::ranges::count(devicesIn(job.spec.device), own.spec.device));
        connect(places_[lane].worker, &Worker::eventReceived, this,
                [this, lane](const Event &event) { receive(lane, event); });
        connect(places_[lane].worker, &Worker::claiming, this,
                [this, lane] { places_[lane].worker->answer(collator_ ? collator_->claim(lane) : Claimed{}); });
        places_[lane].worker->run(std::move(own));
    }
}

void RunningJob::forEachWorker(const std::function<void(Worker &)> &act) const {
    for (const Place &place : places_) {
        if (place.worker != nullptr)
            act(*place.worker);
    }
}

void RunningJob::cancel() { forEachWorker(&Worker::cancel); }

void RunningJob::dismiss() { forEachWorker(&Worker::dismiss); }

void RunningJob::abandon() {
    isAbandoned_ = true;
    forEachWorker([this](Worker &worker) {
        worker.disconnect(this);
        worker.abandon();
    });
    deleteLater();
}

void RunningJob::setPaused(bool isPaused) {
    forEachWorker([isPaused](Worker &worker) { worker.setPaused(isPaused); });
}

void RunningJob::receive(size_t lane, const Event &event) {
    if (const auto *ended = std::get_if<Ended>(&event)) {
        std::exchange(places_[lane].worker, nullptr)->disconnect(this);
        if (ended->outcome != Outcome::Finished)
            dismiss();
    }
    std::vector<Event> ready = collator_ ? collator_->take(lane, event) : std::vector{event};
    if (collator_ && collator_->hasTwoModels())
        dismiss();
    if (cameraOrder_ && !ready.empty() && std::holds_alternative<Planned>(ready.front())) {
        ready.emplace(ready.begin() + 1, *cameraOrder_);
        cameraOrder_.reset();
    }
    for (const Event &passed : ready) {
        if (std::holds_alternative<Ended>(passed))
            deleteLater();
        if (!isAbandoned_)
            Q_EMIT eventReceived(passed);
    }
}

} // namespace blindspot
