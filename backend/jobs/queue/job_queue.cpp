#include "jobs/queue/job_queue.h"

#include "jobs/options/restart.h"

namespace blindspot {

const ListedRun *JobQueue::find(RunId id) const {
    const auto found = runs_.find(id);
    return found != runs_.end() ? &found->second : nullptr;
}

RunId JobQueue::list(Run run) {
    const RunId id = ++lastId_;
    run.created = timestamp();
    runs_[id] = {id, std::move(run)};
    waiting_.push_back({id});
    Q_EMIT runAdded(id);
    return id;
}

RunId JobQueue::add(Job job) {
    const RunId id = list({std::move(job)});
    advance();
    return id;
}

RunId JobQueue::addSeries(const std::vector<SeriesJob> &jobs) {
    const RunId first = lastId_ + 1;
    for (const SeriesJob &part : jobs)
        list({part.job, {.series = first, .point = part.point}});
    advance();
    return first;
}

void JobQueue::reset(std::map<RunId, ListedRun> stored, RunId lastId) {
    for (const auto &[id, active] : std::exchange(active_, {}))
        active.running->abandon();
    waiting_.clear();
    runs_ = std::move(stored);
    lastId_ = std::max(lastId, runs_.empty() ? 0 : runs_.rbegin()->first);
    advance();
}

void JobQueue::edit(RunId id, const std::function<void(Run &)> &change) {
    if (runs_.contains(id))
        change(runs_[id].run);
    advance();
}

void JobQueue::enqueue(const Turn &turn) {
    runs_[turn.id].state = RunState::Waiting;
    waiting_.push_back(turn);
    advance();
}

void JobQueue::continueRun(RunId id, int steps) {
    if (find(id) != nullptr && find(id)->canContinue())
        enqueue({id, steps});
}

void JobQueue::resume(RunId id) {
    if (find(id) != nullptr && find(id)->canResume() && !mustRestart(find(id)->run))
        enqueue({id});
}

void JobQueue::restart(RunId id, Run anew) {
    if (find(id) == nullptr || !find(id)->canResume())
        return;
    const RunId newId = list(std::move(anew));
    runs_[newId].restarts = id;
    advance();
}

void JobQueue::replay(RunId id, Replay replay) {
    if (find(id) == nullptr || !find(id)->canReplay())
        return;
    runs_[id].replay = std::move(replay);
    enqueue({id});
}

void JobQueue::cancel(RunId id) {
    if (isAtWorker(id)) {
        runs_[id].state = RunState::Cancelling;
        active_.at(id).running->cancel();
    } else if (std::erase_if(waiting_, [&](const Turn &turn) { return turn.id == id; }) > 0) {
        runs_[id].state = RunState::Ended;
        runs_[id].replay.reset();
        if (!runs_[id].run.ended) {
            runs_[id].run.apply(Ended{Outcome::Cancelled});
            Q_EMIT runAdvanced(id, Ended{Outcome::Cancelled});
        }
    }
    advance();
}

void JobQueue::cancelAll() {
    while (!waiting_.empty())
        cancel(waiting_.back().id);
    for (const auto &[id, active] : active_)
        cancel(id);
}

void JobQueue::remove(const std::vector<RunId> &ids) {
    for (const RunId id : ids) {
        if (isAtWorker(id))
            continue;
        std::erase_if(waiting_, [&](const Turn &turn) { return turn.id == id; });
        if (const auto removed = runs_.extract(id))
            Q_EMIT runRemoved(id, removed.mapped().run.plan.has_value());
    }
    advance();
}

void JobQueue::putBack(std::map<RunId, Run> runs) {
    for (auto &[id, run] : runs) {
        if (!run.ended)
            run.apply(Ended{Outcome::Cancelled});
        runs_[id] = {id, std::move(run), RunState::Ended};
        Q_EMIT runPutBack(id);
    }
    advance();
}

void JobQueue::setPaused(bool isPaused) {
    isPaused_ = isPaused;
    for (const auto &[id, active] : active_) {
        if (runs_[id].state != RunState::Cancelling) {
            runs_[id].state = isPaused ? RunState::Paused : RunState::Running;
            active.running->setPaused(isPaused);
        }
    }
    advance();
}

void JobQueue::runInBackground(Job job) {
    backgroundRun_ = Run{job};
    isBackgroundDismissed_ = false;
    job.isOneOfMany = true;
    backgroundJob_ = &workers_.start(job);
    connect(backgroundJob_, &RunningJob::eventReceived, this, &JobQueue::receiveInBackground);
}

void JobQueue::dismissBackgroundJob() {
    if (backgroundRun_ && !std::exchange(isBackgroundDismissed_, true))
        backgroundJob_->dismiss();
}

void JobQueue::advance() {
    isPaused_ = isPaused_ && hasRunsToDo();
    if (!waiting_.empty())
        dismissBackgroundJob();
    while (!waiting_.empty() && !backgroundRun_ && !isPaused_) {
        const Turn turn = waiting_.front();
        if (!workers_.canStart(runs_[turn.id].work().job.spec))
            break;
        if (!runs_[turn.id].run.hasArrays) {
            Q_EMIT arraysWanted(turn.id);
            break;
        }
        waiting_.pop_front();
        start(turn);
    }
    Q_EMIT listChanged();
    if (isIdle())
        Q_EMIT becameIdle();
}

std::string JobQueue::modelOfSeries(const Run &run) const {
    for (const auto &[id, other] : runs_) {
        if (run.label.series != 0 && other.run.label.series == run.label.series && !other.run.provenance.empty())
            return other.run.modelSha256();
    }
    return {};
}

void JobQueue::start(const Turn &turn) {
    ListedRun &listed = runs_[turn.id];
    Active &active = active_[turn.id];
    listed.state = RunState::Running;
    Job job = listed.replay ? listed.replay->run().job : active.attempt.emplace(listed.run, turn.furtherSteps).job();
    job.isOneOfMany = true;
    job.sendsPreviews = !listed.replay && job.spec.is<task::Attack>();
    if (listed.run.ended && listed.run.ended->outcome == Outcome::Interrupted)
        job.modelSha256 = expectedModel(runs_, turn.id, &ListedRun::run);
    if (listed.run.provenance.empty() && !modelOfSeries(listed.run).empty())
        job.modelSha256 = modelOfSeries(listed.run);
    active.running = &workers_.start(job);
    connect(active.running, &RunningJob::eventReceived, this,
            [this, id = turn.id](const Event &event) { receive(id, event); });
}

void JobQueue::receive(RunId id, Event event) {
    Active &active = active_.at(id);
    // A series' run that finds its model gone can be resumed when that is back, which a refused run cannot.
    if (auto *ended = std::get_if<Ended>(&event); ended != nullptr && ended->outcome == Outcome::BadInput &&
                                                  runs_[id].run.provenance.empty() &&
                                                  !modelOfSeries(runs_[id].run).empty())
        ended->outcome = Outcome::Failed;
    if (std::optional<Replay> &replay = runs_[id].replay) {
        if (replay->take(event))
            active.running->dismiss();
        if (replay->isTracing() && std::holds_alternative<Activations>(event)) {
            runs_[id].run.apply(event);
            Q_EMIT runAdvanced(id, event);
        }
        Q_EMIT replayAdvanced();
    } else if (active.attempt) {
        for (const Event &taken : active.attempt->take(event)) {
            runs_[id].run.apply(taken);
            Q_EMIT runAdvanced(id, taken);
        }
    }
    if (const RunId old = runs_[id].restarts; std::holds_alternative<Planned>(event) && runs_.contains(old)) {
        runs_[id].restarts = 0;
        runs_[old].run.apply(restartNote(id));
        Q_EMIT runAdvanced(old, restartNote(id));
    }
    if (const auto *ended = std::get_if<Ended>(&event))
        endTurn(id, *ended);
}

void JobQueue::endTurn(RunId id, const Ended &ended) {
    active_.erase(id);
    runs_[id].state = RunState::Ended;
    if (const std::optional<Replay> replay = std::exchange(runs_[id].replay, {}))
        Q_EMIT replayEnded(id, *replay);
    Q_EMIT turnEnded(id, ended);
    advance();
}

void JobQueue::receiveInBackground(const Event &event) {
    if (!backgroundRun_)
        return;
    backgroundRun_->apply(event);
    const Run run = *backgroundRun_;
    if (run.ended)
        backgroundRun_.reset();
    if (!isBackgroundDismissed_)
        Q_EMIT backgroundJobAdvanced(run, event);
    if (run.ended)
        advance();
}

} // namespace blindspot
