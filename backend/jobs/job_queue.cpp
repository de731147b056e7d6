#include "jobs/job_queue.h"

namespace blindspot {

JobQueue::JobQueue() { connect(&worker_, &Worker::eventReceived, this, &JobQueue::receive); }

const ListedRun *JobQueue::find(RunId id) const {
    const auto found = runs_.find(id);
    return found != runs_.end() ? &found->second : nullptr;
}

ListedRun &JobQueue::list(Run run, RunState state) {
    ++lastId_;
    if (state == RunState::Waiting)
        waiting_.push_back({lastId_});
    return runs_[lastId_] = {lastId_, std::move(run), state};
}

RunId JobQueue::add(Job job) {
    const RunId id = list({std::move(job)}, RunState::Waiting).id;
    advance();
    return id;
}

RunId JobQueue::addSweep(const std::vector<SweepJob> &jobs) {
    const RunId first = lastId_ + 1;
    for (const SweepJob &part : jobs) {
        ListedRun &listed = list({part.job}, RunState::Waiting);
        listed.sweep = first;
        listed.point = part.point;
    }
    advance();
    return first;
}

RunId JobQueue::addEnded(Run run) {
    const RunId id = list(std::move(run), RunState::Ended).id;
    Q_EMIT listChanged();
    return id;
}

void JobQueue::continueRun(RunId id, int steps) {
    if (find(id) == nullptr || !find(id)->canContinue())
        return;
    runs_[id].state = RunState::Waiting;
    waiting_.push_back({id, steps});
    advance();
}

void JobQueue::cancel(RunId id) {
    if (id != 0 && id == current_) {
        runs_[id].state = RunState::Cancelling;
        worker_.cancel();
    } else if (std::erase_if(waiting_, [&](const Turn &turn) { return turn.id == id; }) > 0) {
        runs_[id].state = RunState::Ended;
        if (!runs_[id].run.ended)
            runs_[id].run.apply(Ended{Outcome::Cancelled});
    }
    advance();
}

void JobQueue::cancelAll() {
    while (!waiting_.empty())
        cancel(waiting_.back().id);
    cancel(current_);
}

void JobQueue::remove(RunId id) {
    if (id == current_)
        return;
    std::erase_if(waiting_, [&](const Turn &turn) { return turn.id == id; });
    runs_.erase(id);
    advance();
}

void JobQueue::setPaused(bool isPaused) {
    isPaused_ = isPaused;
    if (current_ != 0 && runs_[current_].state != RunState::Cancelling) {
        runs_[current_].state = isPaused ? RunState::Paused : RunState::Running;
        worker_.setPaused(isPaused);
    }
    advance();
}

void JobQueue::runErrand(Job job) {
    errand_ = Run{job};
    isErrandDismissed_ = false;
    job.isOneOfMany = true;
    worker_.run(std::move(job));
}

void JobQueue::dismissErrand() {
    if (errand_ && !std::exchange(isErrandDismissed_, true))
        worker_.dismiss();
}

void JobQueue::advance() {
    isPaused_ = isPaused_ && hasRunsToDo();
    if (!waiting_.empty())
        dismissErrand();
    if (!waiting_.empty() && current_ == 0 && !errand_ && !isPaused_) {
        start(waiting_.front());
        waiting_.pop_front();
    }
    Q_EMIT listChanged();
    if (isIdle())
        Q_EMIT becameIdle();
}

void JobQueue::start(const Turn &turn) {
    current_ = turn.id;
    runs_[current_].state = RunState::Running;
    Run &run = runs_[current_].run;
    Array<float> perturbation;
    if (turn.furtherSteps > 0 && run.result) {
        beforeContinuing_ = run;
        perturbation = run.result->values;
        run.job.spec.continuations.push_back({static_cast<int>(run.steps.size()), turn.furtherSteps});
        run.result.reset();
        run.ended.reset();
    }
    worker_.run({run.job.spec, run.job.frame, perturbation, /*isOneOfMany=*/true});
}

void JobQueue::receive(Event event) {
    if (errand_) {
        receiveForErrand(event);
        return;
    }
    const RunId id = current_;
    ListedRun &listed = runs_[id];
    if (auto *sample = std::get_if<MemorySample>(&event); sample != nullptr && beforeContinuing_)
        sample->seconds += beforeContinuing_->memory.empty() ? 0 : beforeContinuing_->memory.back().seconds;
    listed.run.apply(event);
    const bool hasEnded = listed.run.ended.has_value();
    if (hasEnded) {
        // Steps that the result does not include, or none at all, must not take the place of a finished run.
        const std::optional<Run> before = std::exchange(beforeContinuing_, {});
        if (before && (!listed.run.result || listed.run.steps.size() == before->steps.size()))
            listed.run = *before;
        if (!before && listed.run.result && listed.run.result->prediction)
            listed.firstFigures = listed.run.result->prediction->figures();
        listed.state = RunState::Ended;
        current_ = 0;
    }
    Q_EMIT runAdvanced(id, event);
    if (hasEnded)
        advance();
}

void JobQueue::receiveForErrand(const Event &event) {
    if (!errand_)
        return;
    errand_->apply(event);
    const Run errand = *errand_;
    if (errand.ended)
        errand_.reset();
    if (!isErrandDismissed_)
        Q_EMIT errandAdvanced(errand, event);
    if (errand.ended)
        advance();
}

} // namespace blindspot
