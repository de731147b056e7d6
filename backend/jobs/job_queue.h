#pragma once

#include "jobs/run.h"
#include "jobs/sweep.h"
#include "jobs/worker.h"

#include <map>

namespace blindspot {

/// Counts from 1, and is what users know a run by.
using RunId = int;

enum class RunState : uint8_t { Waiting, Running, Paused, Cancelling, Ended };

struct ListedRun {
    RunId id = 0;
    Run run;
    RunState state = RunState::Waiting;
    RunId sweep = 0; ///< The first run of the sweep that this is part of, or 0.
    SweepPoint point;
    /// The figures that it first finished with. Continuing it does not move its point on a sweep's curve.
    std::optional<Prediction> firstFigures;

    bool canContinue() const { return state == RunState::Ended && run.result && run.job.spec.task == Task::Attack; }
};

/// The user's runs, past and to come, and the one worker that takes them in turn.
/// When it has none to do it runs errands: jobs that are not listed, and give way to any that is.
class JobQueue : public QObject {
    Q_OBJECT

public:
    JobQueue();

    RunId add(Job job);
    RunId addSweep(const std::vector<SweepJob> &jobs);
    RunId addEnded(Run run);
    /// Adds steps to a run that canContinue(). If they end with no result, the run is again as it was.
    void continueRun(RunId id, int steps);
    void cancel(RunId id);
    void cancelAll();
    /// Only a run that is not the current one.
    void remove(RunId id);
    /// Holds the current run where it is, and those that wait.
    void setPaused(bool isPaused);

    /// Only while isIdle().
    void runErrand(Job job);
    /// No more is heard of the errand, if there is one.
    void dismissErrand();

    const std::map<RunId, ListedRun> &runs() const { return runs_; }
    const ListedRun *find(RunId id) const;
    /// The run that the worker has, or null.
    const ListedRun *current() const { return find(current_); }
    /// Null if there is none, or it was dismissed.
    const Run *errand() const { return errand_ && !isErrandDismissed_ ? &*errand_ : nullptr; }
    bool hasRunsToDo() const { return current_ != 0 || !waiting_.empty(); }
    bool isIdle() const { return !hasRunsToDo() && !errand_; }
    bool isPaused() const { return isPaused_; }
    qint64 workerProcessId() const { return worker_.processId(); }

Q_SIGNALS:
    /// Runs were added or removed, or one's state changed.
    void listChanged();
    /// The event has been applied to the run.
    void runAdvanced(blindspot::RunId id, const blindspot::Event &event);
    void errandAdvanced(const blindspot::Run &errand, const blindspot::Event &event);
    void becameIdle();

private:
    struct Turn {
        RunId id = 0;
        int furtherSteps = 0;
    };

    ListedRun &list(Run run, RunState state);
    void advance();
    void start(const Turn &turn);
    void receive(Event event);
    void receiveForErrand(const Event &event);

    std::map<RunId, ListedRun> runs_;
    RunId lastId_ = 0;
    std::deque<Turn> waiting_;
    RunId current_ = 0;
    std::optional<Run> beforeContinuing_;
    std::optional<Run> errand_;
    bool isErrandDismissed_ = false;
    bool isPaused_ = false;
    Worker worker_;
};

} // namespace blindspot
