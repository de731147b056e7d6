#pragma once

#include "jobs/workers/worker_process.h"

#include "jobs/run/resumption.h"

namespace blindspot {

/// Sees one job after another through on one device. After a transient fault it takes the job up again in a new
/// process, from its last checkpoint, and its events go on as if nothing but a warning had come between.
class Worker : public QObject {
    Q_OBJECT

public:
    Worker();

    /// As WorkerProcess's.
    void run(Job job);
    void cancel();
    void dismiss();
    void abandon();
    void setPaused(bool isPaused);
    void answer(const Claimed &claimed) { process_.send(claimed); }
    /// Only while it is idle. Gives up its process, and with that its memory.
    void retire() { process_.stop(); }

    bool isRunning() const { return job_.has_value(); }
    qint64 processId() const { return process_.processId(); }

Q_SIGNALS:
    void eventReceived(const blindspot::Event &event);
    /// It has finished its part of a shared sweep, and waits for answer().
    void claiming();

private:
    /// What has come of the job so far.
    struct Progress {
        Resumption resumption;
        int64_t peakBytes = 0;
        bool hasRestarted = false;
        int reconnections = 0; ///< Since the last new step.
        bool wasReached = false;
        bool hasPlanned = false;
        bool isRecovering = false; ///< It had a plan before a transient fault, and the new process has none yet.
        bool isPaused = false;
        bool isStopping = false;
    };

    void startAttempt();
    void receive(Event event);
    void receiveQuery(const Query &query);
    /// Returns false if the event is not to be passed on.
    bool follow(Event &event);
    bool recoverFrom(const Ended &ended);
    /// Returns true if there is no process to tell.
    bool stopBetweenAttempts();
    void end(Ended ended);

    WorkerProcess process_;
    std::optional<Job> job_; ///< With the newest checkpoint.
    Progress progress_;
    QTimer nextAttempt_;
};

} // namespace blindspot
