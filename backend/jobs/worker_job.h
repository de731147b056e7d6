#pragma once

#include "protocol/events.h"
#include "protocol/job.h"
#include "protocol/message.h"

#include <QProcess>

namespace blindspot {

/// One job in a blindspot-worker process of its own. Nothing here blocks.
/// However the process ends, the last event is an Ended, and it comes after the process is gone.
class WorkerJob : public QObject {
    Q_OBJECT

public:
    /// Starts once the event loop runs again, so there is time to connect.
    explicit WorkerJob(const Job &job, QObject *parent = nullptr);
    ~WorkerJob() override;

    /// Asks the worker to stop and hand over what it has. Asked again, or after some seconds, it is killed.
    void cancel();
    /// Kills the worker, sends no more events, and deletes this object when the process is gone.
    void abandon();

    qint64 processId() const { return process_.processId(); }

Q_SIGNALS:
    void eventReceived(const blindspot::Event &event);

private:
    void start(const Job &job);
    void readEvents();
    void finish(int exitCode, QProcess::ExitStatus status);
    void end(const Ended &ended);

    QProcess process_;
    MessageReader reader_;
    QByteArray diagnostics_;
    std::optional<Ended> ended_;
    bool hasPlanned_ = false;
    bool isCancelled_ = false;
    bool isAbandoned_ = false;
    bool hasEnded_ = false;
};

} // namespace blindspot
