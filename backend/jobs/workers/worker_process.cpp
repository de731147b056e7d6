#include "jobs/workers/worker_process.h"

#include "core/errors.h"
#include "core/model_name.h"
#include "core/text.h"
#include "jobs/remote/link.h"
#include "jobs/workers/frame_feeder.h"
#include "jobs/workers/libtorch.h"
#include "protocol/codec.h"

#include <QCoreApplication>

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

namespace blindspot {
namespace {

constexpr std::chrono::milliseconds CancelGrace{15000};
/// Before it has a plan a job has nothing to hand over, and may be in the middle of reading a large file.
constexpr std::chrono::milliseconds CancelGraceWhileLoading{400};
constexpr size_t WriteBytes = MiB;
/// More than this at once is a result on its way, and not the samples that a hung worker still sends.
constexpr qint64 BulkBytes = 8 * KiB;
constexpr qsizetype KeptDiagnostics = 4096;

std::string describeDeath(int exitCode, QProcess::ExitStatus status, const QByteArray &diagnostics) {
    if (status == QProcess::CrashExit && exitCode == SIGKILL)
        return "The worker was killed (signal 9), which is usually the system running out of memory; try a lower "
               "memory budget.";
    const std::string lastWords = lastWordsIn(diagnostics);
    const std::string how = status == QProcess::CrashExit
                                ? "died of signal " + std::to_string(exitCode) + " (" + strsignal(exitCode) + ")"
                                : "stopped with exit status " + std::to_string(exitCode);
    return "The worker " + how + (lastWords.empty() ? "." : " after saying: " + lastWords);
}

} // namespace

WorkerProcess::WorkerProcess() {
    cancelDeadline_.setSingleShot(true);
    cancelDeadline_.callOnTimeout(this, [this] {
        killProcess();
        end({Outcome::Cancelled});
    });
    heartbeat_.callOnTimeout(this, [this] { write(Heartbeat{}); });
    silence_.callOnTimeout(this, &WorkerProcess::onSilence);
    refusal_.setSingleShot(true);
    refusal_.callOnTimeout(this, [this] { end({Outcome::BadInput, whyRefused_}); });
}

WorkerProcess::~WorkerProcess() {
    killProcess();
    frameReader_.waitForDone();
    for (QProcess *dying : findChildren<QProcess *>())
        dying->waitForFinished();
}

void WorkerProcess::startHere(const Job &job, QProcessEnvironment environment) {
    sharesCores_ = job.workerCount > 1;
    // Each keeps all its threads, so that its sums are those of a worker alone. They must then not spin.
    if (sharesCores_ && !environment.contains("OMP_WAIT_POLICY"))
        environment.insert("OMP_WAIT_POLICY", "PASSIVE");
    process_->setProcessEnvironment(environment);
    // On a busy machine a lower priority costs nine tenths of the speed, so not where there is no window, as on a
    // server.
    const bool yieldsToWindow = job.isOneOfMany && QCoreApplication::instance()->inherits("QGuiApplication");
    process_->setChildProcessModifier([yieldsToWindow] {
        // Ctrl-C reaches the whole process group. We answer it by cancelling, and still get the result.
        (void)std::signal(SIGINT, SIG_IGN);
        prctl(PR_SET_PDEATHSIG, SIGKILL); // It would notice only after whatever it is loading.
        [[maybe_unused]] const int niceness = nice(yieldsToWindow ? 10 : 0);
    });
    process_->start(workerProgram(), QStringList());
}

void WorkerProcess::startProcess(const Job &job) {
    host_ = job.spec.host;
    const Host host = host_.empty() ? Host() : hostNamed(host_);
    const QProcessEnvironment environment = host_.empty() ? workerEnvironment() : QProcessEnvironment();
    process_ = new QProcess(this);
    connect(process_, &QProcess::bytesWritten, this, &WorkerProcess::writeMore);
    connect(process_, &QProcess::readyReadStandardOutput, this, &WorkerProcess::readEvents);
    connect(process_, &QProcess::readyReadStandardError, this,
            [this] { diagnostics_ = (diagnostics_ + process_->readAllStandardError()).right(KeptDiagnostics); });
    connect(process_, &QProcess::finished, this, &WorkerProcess::onExit);
    const auto onError = [this, started = process_](QProcess::ProcessError error) {
        if (error != QProcess::FailedToStart || process_ != started)
            return;
        const std::string message = !host_.empty()
                                        ? linkEndText(host_, *process_, {})
                                        : "The worker " + inQuotes(process_->program().toStdString()) +
                                              " could not be started: " + process_->errorString().toStdString() + ".";
        killProcess();
        end({Outcome::Failed, message});
    };
    connect(process_, &QProcess::errorOccurred, this, onError, Qt::QueuedConnection);
    awaitsGreeting_ = !host_.empty();
    if (host_.empty()) {
        startHere(job, environment);
    } else {
        connectTo(host, Service::Jobs, *process_);
        heartbeat_.start(HeartbeatInterval);
        silence_.start(ClientPatience);
    }
}

void WorkerProcess::killProcess() {
    QProcess *dying = std::exchange(process_, nullptr);
    if (dying == nullptr)
        return;
    dying->disconnect(this);
    // Deleting it now would wait for the system to take back its memory.
    connect(dying, &QProcess::finished, dying, &QObject::deleteLater);
    if (dying->state() == QProcess::NotRunning)
        dying->deleteLater();
    dying->kill();
    heartbeat_.stop();
    silence_.stop();
    unwritten_.clear();
    reader_ = {};
    diagnostics_.clear();
    sentFrame_ = {};
}

void WorkerProcess::run(Job job) {
    isRunning_ = true;
    hasPlanned_ = false;
    claimsFrames_ = job.claimsFrames;
    feeders_.clear();
    if (framesReadBy(job.spec) != nullptr && job.spec.host.empty())
        feeders_[std::nullopt] = std::make_shared<FrameFeeder>(job.spec);
    for (size_t model = 0; model < job.spec.transfers.size() && job.spec.host.empty(); ++model)
        feeders_[static_cast<int>(model)] = std::make_shared<FrameFeeder>(job.spec.ofTransfer(model));
    if (job.spec.host.empty() && job.workerCount > 1 && !sharesCores_)
        killProcess();
    try {
        if (!job.spec.host.empty() && !job.spec.isHostChosen)
            throw BadInput(unchosenHostText(job.spec.host));
        if (const std::string model = job.spec.ungivenModel(); !model.empty())
            throw BadInput(ungivenModelText(model) + " Give the model again to go on.");
        if (process_ == nullptr)
            startProcess(job);
    } catch (const BadInput &refusal) {
        whyRefused_ = refusal.what();
        refusal_.start(0);
        return;
    }
    const bool isKnown = std::exchange(sentFrame_, job.frame) == job.frame;
    if (!isKnown && !host_.empty())
        job.frameSha256 = sha256Of(encode(job.frame));
    if (isKnown || !host_.empty())
        job.frame = {};
    send(std::move(job));
}

void WorkerProcess::stop() {
    isRunning_ = false;
    killProcess();
    end({});
}

void WorkerProcess::cancel() {
    if (!isRunning_)
        return;
    cancelDeadline_.start(cancelDeadline_.isActive() ? std::chrono::milliseconds(0)
                                                     : (hasPlanned_ ? CancelGrace : CancelGraceWhileLoading));
    send(Cancel{});
}

void WorkerProcess::send(const Request &request) {
    if (isRunning_ && !refusal_.isActive())
        write(request);
}

void WorkerProcess::write(const Request &request) {
    const Message message = encode(request);
    const auto header = std::make_shared<std::string>(streamHeader(message));
    unwritten_.push_back({std::as_bytes(std::span(*header)), header});
    unwritten_.insert(unwritten_.end(), message.payload.begin(), message.payload.end());
    writeMore();
}

/// A little at a time, since QProcess copies what it is given, and a job can be hundreds of megabytes.
void WorkerProcess::writeMore() {
    while (!unwritten_.empty() && !awaitsGreeting_ && process_->isWritable() &&
           std::cmp_less(process_->bytesToWrite(), WriteBytes)) {
        std::span<const std::byte> &bytes = unwritten_.front().bytes;
        const size_t count = std::min(bytes.size(), WriteBytes);
        process_->write(reinterpret_cast<const char *>(bytes.data()), static_cast<qint64>(count));
        bytes = bytes.subspan(count);
        if (bytes.empty())
            unwritten_.pop_front();
    }
}

void WorkerProcess::readEvents() {
    if (silence_.isActive())
        silence_.start();
    if (awaitsGreeting_) {
        try {
            awaitsGreeting_ = !takeGreeting(host_, *process_);
            writeMore();
        } catch (const BadInput &mismatch) {
            killProcess();
            end({Outcome::BadInput, mismatch.what()});
            return;
        }
    }
    if (hasPlanned_ && cancelDeadline_.isActive() && cancelDeadline_.interval() > 0 &&
        process_->bytesAvailable() > BulkBytes)
        cancelDeadline_.start(CancelGrace);
    while (process_ != nullptr && !awaitsGreeting_ && process_->bytesAvailable() > 0) {
        const std::span<std::byte> space = reader_.space();
        const qint64 count = process_->read(reinterpret_cast<char *>(space.data()), std::ssize(space));
        WorkerMessage message;
        try {
            if (!reader_.advance(static_cast<size_t>(std::max<qint64>(count, 0))))
                continue;
            message = decode<WorkerMessage>(reader_.take());
        } catch (const std::exception &error) {
            message = Ended{Outcome::Failed, std::string("The worker's answer cannot be read: ") + error.what() + "."};
        }
        std::visit([this](const auto &kind) { dispatch(kind); }, message);
    }
}

void WorkerProcess::dispatch(const Event &event) {
    hasPlanned_ = hasPlanned_ || std::holds_alternative<Planned>(event);
    if (const auto *ended = std::get_if<Ended>(&event)) {
        if (ended->outcome == Outcome::Failed) // Its state, or its GPU's, can no longer be trusted.
            killProcess();
        end(*ended);
    } else if (isRunning_) {
        Q_EMIT eventReceived(event);
    }
}

void WorkerProcess::dispatch(const Query &query) {
    if (const auto *wanted = std::get_if<FetchFrame>(&query)) {
        if (wanted->frame == FetchFrame::OwnFrame)
            send(FetchedFrame{sentFrame_});
        else if (feeders_.contains(wanted->transfer))
            feed(*wanted);
    } else if (isRunning_ && !std::holds_alternative<Heartbeat>(query)) {
        Q_EMIT queryReceived(query);
    }
}

void WorkerProcess::feed(const FetchFrame &wanted) {
    frameReader_.setMaxThreadCount(1); // A feeder may still be reading ahead.
    frameReader_.start([this, wanted, feeder = feeders_.at(wanted.transfer), readsAhead = !claimsFrames_] {
        QMetaObject::invokeMethod(this, [this, wanted, feeder, fetched = feeder->read(wanted.frame)] {
            if (feeders_.contains(wanted.transfer) && feeder == feeders_.at(wanted.transfer)) // Or its job has ended.
                send(fetched);
        });
        if (readsAhead)
            feeder->readAhead(wanted.frame);
    });
}

void WorkerProcess::onExit() {
    const QProcess *exited = process_;
    readEvents();
    if (process_ != exited)
        return;
    const QByteArray said = diagnostics_ + process_->readAllStandardError();
    const int code = exited->exitCode();
    Ended ended{Outcome::Failed,
                host_.empty() ? describeDeath(code, exited->exitStatus(), said) : linkEndText(host_, *exited, said)};
    if (!host_.empty() && isLinkFailure(code, exited->exitStatus()))
        ended.fault = TransientFault::LinkLost;
    else if (said.contains("CUDA error")) // Met in a destructor, it aborts the process.
        ended.fault = TransientFault::DeviceFault;
    killProcess();
    end(cancelDeadline_.isActive() ? Ended{Outcome::Cancelled} : ended);
}

void WorkerProcess::onSilence() {
    // It may have been this process that stood still. Waiting also reads, and hears of an exit.
    if (process_->waitForReadyRead(1) || process_ == nullptr)
        return;
    const Ended ended{
        .outcome = Outcome::Failed, .message = linkEndText(host_, *process_, {}), .fault = TransientFault::LinkLost};
    killProcess();
    end(ended);
}

void WorkerProcess::end(const Ended &ended) {
    cancelDeadline_.stop();
    refusal_.stop();
    feeders_.clear();
    if (std::exchange(isRunning_, false))
        Q_EMIT eventReceived(ended);
}

} // namespace blindspot
