#pragma once

#include "jobs/options/series.h"
#include "jobs/replay/replay.h"
#include "jobs/run/run_attempt.h"
#include "jobs/workers/worker_pool.h"

#include <map>

namespace blindspot {

enum class RunState : uint8_t { Waiting, Running, Paused, Cancelling, Ended };

struct ListedRun {
    RunId id = 0;
    Run run;
    RunState state = RunState::Waiting;
    std::optional<Replay> replay; ///< While the run is waiting to be computed again, or is being so.
    RunId restarts = 0;           ///< The run whose place it takes once it has a plan.

    /// What the worker is busy with, or will be.
    const Run &work() const { return replay ? replay->run() : run; }
    bool isAtRest() const { return state == RunState::Ended && run.hasArrays; }
    bool canContinue() const {
        return isAtRest() && run.result && run.isAttackOnFrame() && infoOf(run.job.spec.attack.method).searches &&
               !run.job.spec.search && !run.job.spec.attack.isWorstCase();
    }
    bool canTrace() const { return isAtRest() && run.result && run.isAttackOnFrame(); }
    bool canResume() const { return state == RunState::Ended && run.canResume(); }
    bool canReplay() const { return isAtRest() && !run.steps.empty(); }
};

/// The user's runs, past and to come, and the workers that take them: each run in turn, once a device of its own is
/// free. When it has none to do it runs background jobs, which are not listed and give way to any run.
class JobQueue : public QObject {
    Q_OBJECT

public:
    RunId add(Job job);
    RunId addSeries(const std::vector<SeriesJob> &jobs);
    /// Forgets all runs, those at a worker too, and lists these.
    void reset(std::map<RunId, ListedRun> stored, RunId lastId = 0);
    /// For its label, its arrays, or where and with which file it is computed from now on.
    void edit(RunId id, const std::function<void(Run &)> &change);
    /// Adds steps to a run that canContinue(). Until there is a new step, the run stays as it is.
    void continueRun(RunId id, int steps);
    /// Finishes a run that canResume(), unless it mustRestart().
    void resume(RunId id);
    /// Lists what restarted() has made of that run.
    void restart(RunId id, Run anew);
    /// Of a run that canReplay().
    void replay(RunId id, Replay replay);
    void cancel(RunId id);
    void cancelAll();
    /// Only those that are not at a worker.
    void remove(const std::vector<RunId> &ids);
    /// Lists runs that were removed again, as ones that have ended.
    void putBack(std::map<RunId, Run> runs);
    /// Holds the runs at workers where they are, and those that wait.
    void setPaused(bool isPaused);

    /// Only while isIdle().
    void runInBackground(Job job);
    /// Stops the background job, if there is one, and drops its further events.
    void dismissBackgroundJob();

    const std::map<RunId, ListedRun> &runs() const { return runs_; }
    const ListedRun *find(RunId id) const;
    /// The oldest run that is at a worker, or null.
    const ListedRun *current() const { return active_.empty() ? nullptr : find(active_.begin()->first); }
    bool isAtWorker(RunId id) const { return active_.contains(id); }
    size_t countAtWorkers() const { return active_.size(); }
    /// Null if there is none, or it was dismissed.
    const Run *backgroundRun() const { return backgroundRun_ && !isBackgroundDismissed_ ? &*backgroundRun_ : nullptr; }
    bool hasRunsToDo() const { return !active_.empty() || !waiting_.empty(); }
    bool isIdle() const { return !hasRunsToDo() && !backgroundRun_; }
    bool isPaused() const { return isPaused_; }
    std::vector<qint64> workerProcessIds() const { return workers_.processIds(); }

Q_SIGNALS:
    /// Runs were added or removed, or one's state changed.
    void listChanged();
    void runAdded(blindspot::RunId id);
    void runRemoved(blindspot::RunId id, bool hadBegun);
    void runPutBack(blindspot::RunId id);
    /// The event has been applied to the run.
    void runAdvanced(blindspot::RunId id, const blindspot::Event &event);
    /// A turn has ended, also one that left the run as it was.
    void turnEnded(blindspot::RunId id, const blindspot::Ended &ended);
    /// Before turnEnded().
    void replayEnded(blindspot::RunId id, const blindspot::Replay &replay);
    void replayAdvanced();
    /// The run's turn has come, and it will start once edit() has given it its arrays.
    void arraysWanted(blindspot::RunId id);
    void backgroundJobAdvanced(const blindspot::Run &run, const blindspot::Event &event);
    void becameIdle();

private:
    struct Turn {
        RunId id = 0;
        int furtherSteps = 0;
    };

    struct Active {
        RunningJob *running = nullptr;
        std::optional<RunAttempt> attempt;
    };

    RunId list(Run run);
    void enqueue(const Turn &turn);
    void advance();
    /// The SHA-256 of the model that other runs of its series were made with. Empty if there are none.
    std::string modelOfSeries(const Run &run) const;
    void start(const Turn &turn);
    void receive(RunId id, Event event);
    void endTurn(RunId id, const Ended &ended);
    void receiveInBackground(const Event &event);

    std::map<RunId, ListedRun> runs_;
    RunId lastId_ = 0;
    std::deque<Turn> waiting_;
    std::map<RunId, Active> active_;
    std::optional<Run> backgroundRun_;
    RunningJob *backgroundJob_ = nullptr;
    bool isBackgroundDismissed_ = false;
    bool isPaused_ = false;
    WorkerPool workers_;
};

} // namespace blindspot
