#include "jobs/server/relay.h"

#include "jobs/remote/link.h"
#include "jobs/workers/worker_process.h"
#include "protocol/codec.h"
#include "scene/scene.h"

#include <QCoreApplication>

#include <unistd.h>

#include <QDir>
#include <csignal>
#include <iostream>
#include <thread>

namespace blindspot {
namespace {

class Relay : public QObject {
public:
    explicit Relay(Channel &channel) : channel_(channel) {
        connect(&worker_, &WorkerProcess::eventReceived, this, [this](const Event &event) { channel_.send(event); });
        connect(&worker_, &WorkerProcess::queryReceived, this, [this](const Query &query) { channel_.send(query); });
    }

    /// From a thread of its own, since the other one waits whenever the link takes no more.
    [[noreturn]] void listen() {
        try {
            while (const std::optional<Message> message = channel_.receiveMessage(ServerPatience)) {
                const auto request = std::make_shared<Request>(decode<Request>(*message));
                QMetaObject::invokeMethod(this, [this, request] { take(*request); });
            }
        } catch (const std::exception &error) {
            std::cerr << "A request cannot be read: " << error.what() << '\n';
            _exit(1);
        }
        _exit(channel_.isClosed() ? 0 : ServerHeardNothing);
    }

private:
    /// The frame need not cross the link again if it is still the one that is on the disk here.
    bool findFrame(const Job &job) try {
        frame_ = Scene(job.spec.scene, job.spec.card).loadFrame(job.spec.frame);
        return sha256Of(encode(frame_)) == job.frameSha256;
    } catch (const std::exception &) {
        return false;
    }

    void start(Job job) {
        job.frame = frame_;
        job.frameSha256.clear();
        job.spec.host.clear();
        if (job.spec.python.starts_with("~/"))
            job.spec.python.replace(0, 1, QDir::homePath().toStdString());
        worker_.run(std::move(job));
        for (const Request &request : std::exchange(postponed_, {}))
            worker_.send(request);
    }

    void take(const Request &request) {
        if (std::holds_alternative<Heartbeat>(request))
            return;
        if (const auto *job = std::get_if<Job>(&request)) {
            if (job->frameSha256.empty() || findFrame(*job)) {
                start(*job);
            } else {
                waiting_ = *job;
                channel_.send(FetchFrame{FetchFrame::OwnFrame});
            }
        } else if (const auto *fetched = std::get_if<FetchedFrame>(&request); fetched != nullptr && waiting_) {
            frame_ = fetched->frame;
            start(std::exchange(waiting_, {}).value_or(Job{}));
        } else if (waiting_) {
            postponed_.push_back(request);
        } else {
            worker_.send(request);
        }
    }

    Channel &channel_;
    WorkerProcess worker_;
    Frame frame_;
    std::optional<Job> waiting_; ///< For its frame.
    std::vector<Request> postponed_;
};

} // namespace

void relayJobs(Channel &channel) {
    (void)std::signal(SIGPIPE, SIG_IGN);
    Relay relay(channel);
    std::thread([&relay] { relay.listen(); }).detach();
    std::thread([&channel] {
        for (; !channel.isClosed(); std::this_thread::sleep_for(HeartbeatInterval))
            channel.send(Heartbeat{});
    }).detach();
    _exit(QCoreApplication::exec());
}

} // namespace blindspot
