#pragma once

#include "protocol/message.h"
#include "protocol/transport.h"

#include <QProcess>
#include <QThreadPool>
#include <QTimer>

#include <deque>

namespace blindspot {

class FrameFeeder;

/// A blindspot-worker process, here or behind ssh, which runs one job after another. It is started when it is first
/// needed, and again after it has died. Nothing here blocks, and however a job ends, its last event is an Ended.
class WorkerProcess : public QObject {
    Q_OBJECT

public:
    WorkerProcess();
    ~WorkerProcess() override;

    /// Only while no job is running, and on the host of the job before. Events come once the event loop runs again.
    void run(Job job);
    /// To the job that is running, if there is one.
    void send(const Request &request);
    /// Asks the job to stop and hand over what it has. Asked again, or if it does not answer, the process is killed.
    void cancel();
    /// Kills the process. No more is heard of its job.
    void stop();

    qint64 processId() const { return process_ != nullptr ? process_->processId() : 0; }

Q_SIGNALS:
    void eventReceived(const blindspot::Event &event);
    /// One that this process cannot answer by itself.
    void queryReceived(const blindspot::Query &query);

private:
    /// Throws BadInput if the job's host is not known, or there is no LibTorch here.
    void startProcess(const Job &job);
    void startHere(const Job &job, QProcessEnvironment environment);
    void killProcess();
    void write(const Request &request);
    void writeMore();
    void readEvents();
    void dispatch(const Event &event);
    void dispatch(const Query &query);
    void feed(const FetchFrame &wanted);
    void onExit();
    void onSilence();
    void end(const Ended &ended);

    QProcess *process_ = nullptr;
    std::deque<SharedBytes> unwritten_;
    MessageReader reader_;
    QByteArray diagnostics_;
    Frame sentFrame_;
    /// The running job's, if it reads other frames, and under their places those of its transfers.
    std::map<std::optional<int>, std::shared_ptr<FrameFeeder>> feeders_;
    bool claimsFrames_ = false; ///< Then the next frame is likely to go to another worker.
    QThreadPool frameReader_;
    QTimer cancelDeadline_;
    QTimer heartbeat_;
    QTimer silence_;
    QTimer refusal_; ///< Ends a job that could not be started, once the event loop runs.
    std::string whyRefused_;
    std::string host_;
    bool awaitsGreeting_ = false;
    bool sharesCores_ = false;
    bool isRunning_ = false;
    bool hasPlanned_ = false;
};

} // namespace blindspot
