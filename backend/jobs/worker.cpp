#include "jobs/worker.h"

#include "core/text.h"
#include "jobs/frame_feeder.h"
#include "protocol/codec.h"

#include <QCoreApplication>

#include <unistd.h>

#include <csignal>
#include <cstring>

namespace blindspot {
namespace {

constexpr std::chrono::milliseconds CancelGrace{15000};
/// Before it has a plan a job has nothing to hand over, and may be in the middle of reading a large file.
constexpr std::chrono::milliseconds CancelGraceWhileLoading{400};
constexpr size_t WriteBytes = MiB;
constexpr qsizetype KeptDiagnostics = 4096;

std::string describeDeath(int exitCode, QProcess::ExitStatus status, const QByteArray &diagnostics) {
    if (status == QProcess::CrashExit && exitCode == SIGKILL)
        return "The worker was killed (signal 9), which is usually the system running out of memory; try a lower "
               "memory budget.";
    const std::string lastWords = diagnostics.trimmed().split('\n').last().trimmed().left(300).toStdString();
    const std::string how = status == QProcess::CrashExit
                                ? "died of signal " + std::to_string(exitCode) + " (" + strsignal(exitCode) + ")"
                                : "stopped with exit status " + std::to_string(exitCode);
    return "The worker " + how + (lastWords.empty() ? "." : " after saying: " + lastWords);
}

} // namespace

Worker::Worker() {
    cancelDeadline_.setSingleShot(true);
    cancelDeadline_.callOnTimeout(this, [this] {
        killProcess();
        end({Outcome::Cancelled});
    });
}

Worker::~Worker() {
    killProcess();
    frameReader_.waitForDone();
    for (QProcess *dying : findChildren<QProcess *>())
        dying->waitForFinished();
}

void Worker::startProcess(bool yieldsToWindow) {
    process_ = new QProcess(this);
    process_->setProgram(QCoreApplication::applicationDirPath() + "/blindspot-worker");
    process_->setChildProcessModifier([yieldsToWindow] {
        // Ctrl-C reaches the whole process group. We answer it by cancelling, and still get the result.
        (void)std::signal(SIGINT, SIG_IGN);
        [[maybe_unused]] const int niceness = nice(yieldsToWindow ? 10 : 0);
    });
    connect(process_, &QProcess::bytesWritten, this, &Worker::writeMore);
    connect(process_, &QProcess::readyReadStandardOutput, this, &Worker::readEvents);
    connect(process_, &QProcess::readyReadStandardError, this,
            [this] { diagnostics_ = (diagnostics_ + process_->readAllStandardError()).right(KeptDiagnostics); });
    connect(process_, &QProcess::finished, this, &Worker::onExit);
    const auto onError = [this, started = process_](QProcess::ProcessError error) {
        if (error != QProcess::FailedToStart || process_ != started)
            return;
        const std::string message = "The worker " + inQuotes(process_->program().toStdString()) +
                                    " could not be started: " + process_->errorString().toStdString() + ".";
        killProcess();
        end({Outcome::Failed, message});
    };
    connect(process_, &QProcess::errorOccurred, this, onError, Qt::QueuedConnection);
    process_->start();
}

void Worker::killProcess() {
    QProcess *dying = std::exchange(process_, nullptr);
    if (dying == nullptr)
        return;
    dying->disconnect(this);
    // Deleting it now would wait for the system to take back its memory.
    connect(dying, &QProcess::finished, dying, &QObject::deleteLater);
    if (dying->state() == QProcess::NotRunning)
        dying->deleteLater();
    dying->kill();
    unwritten_.clear();
    reader_ = {};
    diagnostics_.clear();
    sentFrame_ = {};
}

void Worker::run(Job job) {
    isRunning_ = true;
    hasPlanned_ = false;
    feeder_ = job.spec.dataSet ? std::make_shared<FrameFeeder>(job.spec) : nullptr;
    if (process_ == nullptr)
        startProcess(job.isOneOfMany);
    if (std::exchange(sentFrame_, job.frame) == job.frame)
        job.frame = {};
    if (std::optional<Checkpoint> &fetched = job.start ? job.start : job.audited)
        parts_ = std::exchange(fetched->parts, {});
    send(std::move(job));
}

void Worker::abandon() {
    if (std::exchange(isRunning_, false))
        killProcess();
    end({});
}

void Worker::cancel() {
    if (!isRunning_)
        return;
    cancelDeadline_.start(cancelDeadline_.isActive() ? std::chrono::milliseconds(0)
                                                     : (hasPlanned_ ? CancelGrace : CancelGraceWhileLoading));
    send(Control::Cancel);
}

void Worker::dismiss() { send(Control::Cancel); }

void Worker::setPaused(bool isPaused) { send(isPaused ? Control::Pause : Control::Resume); }

void Worker::send(const Request &request) {
    if (!isRunning_)
        return;
    const Message message = encode(request);
    const auto header = std::make_shared<std::string>(streamHeader(message));
    unwritten_.push_back({std::as_bytes(std::span(*header)), header});
    unwritten_.insert(unwritten_.end(), message.payload.begin(), message.payload.end());
    writeMore();
}

/// A little at a time, since QProcess copies what it is given, and a job can be hundreds of megabytes.
void Worker::writeMore() {
    while (!unwritten_.empty() && process_->isWritable() && std::cmp_less(process_->bytesToWrite(), WriteBytes)) {
        std::span<const std::byte> &bytes = unwritten_.front().bytes;
        const size_t count = std::min(bytes.size(), WriteBytes);
        process_->write(reinterpret_cast<const char *>(bytes.data()), static_cast<qint64>(count));
        bytes = bytes.subspan(count);
        if (bytes.empty())
            unwritten_.pop_front();
    }
}

void Worker::readEvents() {
    while (process_ != nullptr && process_->bytesAvailable() > 0) {
        const std::span<std::byte> space = reader_.space();
        const qint64 count = process_->read(reinterpret_cast<char *>(space.data()), std::ssize(space));
        Event event;
        try {
            if (!reader_.advance(static_cast<size_t>(std::max<qint64>(count, 0))))
                continue;
            event = decode<Event>(reader_.take());
        } catch (const std::exception &error) {
            event = Ended{Outcome::Failed, std::string("The worker's answer cannot be read: ") + error.what() + "."};
        }
        hasPlanned_ = hasPlanned_ || std::holds_alternative<Planned>(event);
        if (const auto *ended = std::get_if<Ended>(&event)) {
            if (ended->outcome == Outcome::Failed) // Its state, or its GPU's, can no longer be trusted.
                killProcess();
            end(*ended);
        } else if (const auto *fetch = std::get_if<Fetch>(&event)) {
            const auto part = static_cast<size_t>(fetch->part);
            send(Part{part < parts_.size() ? parts_[part] : Array<uint8_t>()});
        } else if (const auto *wanted = std::get_if<FetchFrame>(&event); wanted != nullptr && feeder_) {
            feed(wanted->frame);
        } else if (isRunning_) {
            Q_EMIT eventReceived(event);
        }
    }
}

void Worker::feed(int frame) {
    frameReader_.start([this, frame, feeder = feeder_] {
        QMetaObject::invokeMethod(this, [this, feeder, fetched = feeder->read(frame)] {
            if (feeder == feeder_) // Or its job has ended.
                send(fetched);
        });
    });
}

void Worker::onExit(int exitCode, QProcess::ExitStatus status) {
    const QProcess *exited = process_;
    readEvents();
    if (process_ != exited)
        return;
    const std::string cause = describeDeath(exitCode, status, diagnostics_ + process_->readAllStandardError());
    killProcess();
    end(cancelDeadline_.isActive() ? Ended{Outcome::Cancelled} : Ended{Outcome::Failed, cause});
}

void Worker::end(const Ended &ended) {
    cancelDeadline_.stop();
    parts_.clear();
    feeder_.reset();
    if (std::exchange(isRunning_, false))
        Q_EMIT eventReceived(ended);
}

} // namespace blindspot
