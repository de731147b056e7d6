#pragma once

#include "jobs/replay.h"
#include "jobs/sitting.h"
#include "jobs/workers/worker_pool.h"

#include <map>

namespace blindspot {

enum class RunState : uint8_t { Waiting, Running, Paused, Cancelling, Ended };

struct ListedRun {
    RunId id = 0;
    Run run;
    RunState state = RunState::Waiting;
    std::optional<Replay> replay; ///< While the run is waiting to be computed again, or is being so.

    /// What the worker is busy with, or will be.
    const Run &work() const { return replay ? replay->run() : run; }
    bool isAtRest() const { return state == RunState::Ended && run.hasArrays; }
    bool canContinue() const {
        return isAtRest() && run.result && run.isAttackOnFrame() && run.job.spec.attack.method != Method::Overlay;
    }
    bool canResume() const { return state == RunState::Ended && run.canResume(); }
    bool canReplay() const { return isAtRest() && !run.steps.empty(); }
};

/// The user's runs, past and to come, and the workers that take them: each run in turn, once a device of its own is
/// free. When it has none to do it runs errands: jobs that are not listed, and give way to any that is.
class JobQueue : public QObject {
    Q_OBJECT

public:
    RunId add(Job job);
    RunId addSweep(const std::vector<SweepJob> &jobs);
    /// Forgets all runs, those at a worker too, and lists these.
    void reset(std::map<RunId, Run> stored, RunId lastId = 0);
    /// For its label, its arrays, or where and with which file it is computed from now on.
    void edit(RunId id, const std::function<void(Run &)> &change);
    /// Adds steps to a run that canContinue(). Until there is a new step, the run stays as it is.
    void continueRun(RunId id, int steps);
    /// Finishes a run that canResume(), or ends its turn at once with whyNotToResume().
    void resume(RunId id);
    /// Of a run that canReplay().
    void replay(RunId id, Replay replay);
    void cancel(RunId id);
    void cancelAll();
    /// Only a run that is not at a worker.
    void remove(RunId id);
    /// Holds the runs at workers where they are, and those that wait.
    void setPaused(bool isPaused);

    /// Only while isIdle().
    void runErrand(Job job);
    /// No more is heard of the errand, if there is one.
    void dismissErrand();

    const std::map<RunId, ListedRun> &runs() const { return runs_; }
    const ListedRun *find(RunId id) const;
    /// The oldest run that is at a worker, or null.
    const ListedRun *current() const { return active_.empty() ? nullptr : find(active_.begin()->first); }
    bool isAtWorker(RunId id) const { return active_.contains(id); }
    size_t countAtWorkers() const { return active_.size(); }
    /// Null if there is none, or it was dismissed.
    const Run *errand() const { return errand_ && !isErrandDismissed_ ? &*errand_ : nullptr; }
    bool hasRunsToDo() const { return !active_.empty() || !waiting_.empty(); }
    bool isIdle() const { return !hasRunsToDo() && !errand_; }
    bool isPaused() const { return isPaused_; }
    std::vector<qint64> workerProcessIds() const { return workers_.processIds(); }

Q_SIGNALS:
    /// Runs were added or removed, or one's state changed.
    void listChanged();
    void runAdded(blindspot::RunId id);
    void runRemoved(blindspot::RunId id, bool hadBegun);
    /// The event has been applied to the run.
    void runAdvanced(blindspot::RunId id, const blindspot::Event &event);
    /// A turn has ended, also one that left the run as it was.
    void turnEnded(blindspot::RunId id, const blindspot::Ended &ended);
    /// Before turnEnded().
    void replayEnded(blindspot::RunId id, const blindspot::Replay &replay);
    void replayAdvanced();
    /// The run's turn has come, and it will start once edit() has given it its arrays.
    void arraysWanted(blindspot::RunId id);
    void errandAdvanced(const blindspot::Run &errand, const blindspot::Event &event);
    void becameIdle();

private:
    struct Turn {
        RunId id = 0;
        int furtherSteps = 0;
    };

    struct Active {
        Shift *shift = nullptr;
        std::optional<Sitting> sitting;
    };

    RunId list(Run run);
    void enqueue(const Turn &turn);
    void advance();
    /// The SHA-256 of the model that other runs of its sweep were made with. Empty if there are none.
    std::string modelOfSweep(const Run &run) const;
    void start(const Turn &turn);
    void receive(RunId id, Event event);
    void endTurn(RunId id, const Ended &ended);
    void receiveForErrand(const Event &event);

    std::map<RunId, ListedRun> runs_;
    RunId lastId_ = 0;
    std::deque<Turn> waiting_;
    std::map<RunId, Active> active_;
    std::optional<Run> errand_;
    Shift *errandShift_ = nullptr;
    bool isErrandDismissed_ = false;
    bool isPaused_ = false;
    WorkerPool workers_;
};

} // namespace blindspot
