#pragma once

#include "protocol/events.h"
#include "protocol/job.h"
#include "protocol/message.h"

#include <QProcess>
#include <QThreadPool>
#include <QTimer>

#include <deque>

namespace blindspot {

class FrameFeeder;

/// A blindspot-worker process, which runs one job after another. It is started when it is first needed, and again
/// after it has died. Nothing here blocks, and however a job ends, its last event is an Ended.
class Worker : public QObject {
    Q_OBJECT

public:
    Worker();
    ~Worker() override;

    /// Only while no job is running. Events come once the event loop runs again.
    void run(Job job);
    /// Asks the job to stop and hand over what it has. Asked again, or if it does not answer, the process is killed.
    void cancel();
    /// Asks the job to stop, however long that takes, so that the model stays loaded.
    void dismiss();
    /// Kills the process. No more is heard of the job.
    void abandon();
    void setPaused(bool isPaused);

    qint64 processId() const { return process_ != nullptr ? process_->processId() : 0; }

Q_SIGNALS:
    void eventReceived(const blindspot::Event &event);

private:
    void startProcess(bool yieldsToWindow);
    void killProcess();
    void send(const Request &request);
    void writeMore();
    void readEvents();
    void feed(int frame);
    void onExit(int exitCode, QProcess::ExitStatus status);
    void end(const Ended &ended);

    QProcess *process_ = nullptr;
    std::deque<SharedBytes> unwritten_;
    MessageReader reader_;
    QByteArray diagnostics_;
    Frame sentFrame_;
    std::vector<Array<uint8_t>> parts_;   ///< Of the job's checkpoint.
    std::shared_ptr<FrameFeeder> feeder_; ///< The running job's, if it is on a data set.
    QThreadPool frameReader_;
    QTimer cancelDeadline_;
    bool isRunning_ = false;
    bool hasPlanned_ = false;
};

} // namespace blindspot
