#include "jobs/workers/worker.h"

#include "core/text.h"

namespace blindspot {
namespace {

/// With waits that double up to the longest, these take about ten minutes.
constexpr int MostReconnections = 24;
constexpr std::chrono::seconds LongestWait{30};

} // namespace

Worker::Worker() {
    nextAttempt_.setSingleShot(true);
    nextAttempt_.callOnTimeout(this, &Worker::startAttempt);
    connect(&process_, &WorkerProcess::eventReceived, this, &Worker::receive);
    connect(&process_, &WorkerProcess::queryReceived, this, &Worker::receiveQuery);
}

void Worker::run(Job job) {
    job_ = std::move(job);
    progress_ = {.wasReached = process_.processId() != 0};
    startAttempt();
}

void Worker::startAttempt() {
    if (!job_ || progress_.isStopping) {
        end({Outcome::Cancelled});
        return;
    }
    Job job = *job_;
    if (std::optional<Checkpoint> &fetched = job.start ? job.start : job.audited)
        fetched->dropValues();
    progress_.resumption.earlierSeconds = progress_.resumption.seconds;
    progress_.isRecovering = progress_.hasPlanned;
    process_.run(std::move(job));
    if (progress_.isPaused)
        process_.send(Pause{});
}

bool Worker::stopBetweenAttempts() {
    progress_.isStopping = true;
    if (nextAttempt_.isActive())
        nextAttempt_.start(0);
    return nextAttempt_.isActive();
}

void Worker::cancel() {
    if (!stopBetweenAttempts())
        process_.cancel();
}

void Worker::dismiss() {
    if (!stopBetweenAttempts())
        process_.send(Cancel{});
}

void Worker::abandon() {
    nextAttempt_.stop();
    if (std::exchange(job_, {}))
        process_.stop();
}

void Worker::setPaused(bool isPaused) {
    progress_.isPaused = isPaused;
    process_.send(Pause{isPaused});
}

void Worker::receiveQuery(const Query &query) {
    if (const auto *fetch = std::get_if<FetchTensor>(&query); fetch != nullptr && job_) {
        const std::optional<Checkpoint> &held = job_->start ? job_->start : job_->audited;
        process_.send(FetchedTensor{held ? held->find(fetch->name, fetch->camera) : RealArray()});
    } else if (std::holds_alternative<Claim>(query)) {
        Q_EMIT claiming();
    }
}

bool Worker::follow(Event &event) {
    if (!job_)
        return false;
    progress_.wasReached = true;
    if (!progress_.resumption.follow(event))
        return false;
    if (std::holds_alternative<Step>(event)) {
        progress_.reconnections = 0;
    } else if (std::holds_alternative<Planned>(event)) {
        progress_.hasPlanned = true;
        progress_.isRecovering = false;
    } else if (const auto *made = std::get_if<Provenance>(&event)) {
        job_->modelSha256 = made->modelSha256;
    } else if (const auto *checkpoint = std::get_if<Checkpoint>(&event);
               checkpoint != nullptr && job_->purpose == Purpose::Keep) {
        job_->start = *checkpoint;
    }
    return true;
}

void Worker::receive(Event event) {
    if (const auto *ended = std::get_if<Ended>(&event)) {
        progress_.peakBytes = std::max(progress_.peakBytes, ended->peakBytes);
        if (!recoverFrom(*ended))
            end(*ended);
    } else if (follow(event)) {
        Q_EMIT eventReceived(event);
    }
}

bool Worker::recoverFrom(const Ended &ended) {
    if (!job_ || progress_.isStopping)
        return false;
    if (ended.fault == TransientFault::DeviceFault && !std::exchange(progress_.hasRestarted, true)) {
        nextAttempt_.start(0);
        Q_EMIT eventReceived(
            Warning{"worker-restarted", ended.message + " The job goes on in a new worker, which is done once."});
        return true;
    }
    if (ended.fault != TransientFault::LinkLost || !progress_.wasReached ||
        progress_.reconnections == MostReconnections)
        return false;
    const int earlier = progress_.reconnections++;
    nextAttempt_.start(std::min(std::chrono::seconds((1 << earlier) / 2), LongestWait));
    if (earlier == 0)
        Q_EMIT eventReceived(Warning{"link-lost", "The link to the server " + inQuotes(job_->spec.host) +
                                                      " dropped. The job goes on if it is back within ten minutes."});
    return true;
}

void Worker::end(Ended ended) {
    ended.peakBytes = progress_.peakBytes;
    // The job was accepted once, so it is its model or its device that has gone. A refused run could not be resumed.
    if (ended.outcome == Outcome::BadInput && progress_.isRecovering)
        ended.outcome = Outcome::Failed;
    if (std::exchange(job_, {}))
        Q_EMIT eventReceived(ended);
}

} // namespace blindspot
