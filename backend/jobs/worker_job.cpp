#include "jobs/worker_job.h"

#include "core/text.h"
#include "protocol/codec.h"

#include <QCoreApplication>
#include <QTimer>

#include <csignal>
#include <cstring>

namespace blindspot {
namespace {

constexpr std::chrono::seconds CancelGrace{15};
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

WorkerJob::WorkerJob(const Job &job, QObject *parent) : QObject(parent) {
    process_.setProgram(QCoreApplication::applicationDirPath() + "/blindspot-worker");
    // Ctrl-C reaches the whole process group. We answer it by closing the worker's input, and still get the result.
    process_.setChildProcessModifier([] { (void)std::signal(SIGINT, SIG_IGN); });
    connect(&process_, &QProcess::readyReadStandardOutput, this, &WorkerJob::readEvents);
    connect(&process_, &QProcess::readyReadStandardError, this,
            [this] { diagnostics_ = (diagnostics_ + process_.readAllStandardError()).right(KeptDiagnostics); });
    connect(&process_, &QProcess::finished, this, &WorkerJob::finish);
    connect(&process_, &QProcess::errorOccurred, this, [this](QProcess::ProcessError error) {
        if (error == QProcess::FailedToStart)
            end({Outcome::Failed, "The worker " + inQuotes(process_.program().toStdString()) +
                                      " could not be started: " + process_.errorString().toStdString() + "."});
    });
    QTimer::singleShot(0, this, [this, job] { start(job); });
}

WorkerJob::~WorkerJob() {
    process_.disconnect(this);
    process_.kill();
    process_.waitForFinished();
}

void WorkerJob::start(const Job &job) {
    if (isCancelled_) {
        end({Outcome::Cancelled});
        return;
    }
    process_.start();
    if (!process_.isWritable())
        return;
    const Message message = encode(job);
    process_.write(QByteArray::fromStdString(streamHeader(message)));
    for (const SharedBytes &part : message.payload)
        process_.write(reinterpret_cast<const char *>(part.bytes.data()), std::ssize(part.bytes));
}

void WorkerJob::cancel() {
    // Before it has a plan it has nothing to hand over, and may be in the middle of reading a large file.
    if (std::exchange(isCancelled_, true) || !hasPlanned_) {
        process_.kill();
        return;
    }
    process_.closeWriteChannel();
    QTimer::singleShot(CancelGrace, &process_, &QProcess::kill);
}

void WorkerJob::abandon() {
    isAbandoned_ = isCancelled_ = true;
    process_.kill();
    if (hasEnded_)
        deleteLater();
}

void WorkerJob::readEvents() {
    while (!ended_ && !isAbandoned_ && process_.bytesAvailable() > 0) {
        const std::span<std::byte> space = reader_.space();
        const qint64 count = process_.read(reinterpret_cast<char *>(space.data()), std::ssize(space));
        Event event;
        try {
            if (!reader_.advance(static_cast<size_t>(std::max<qint64>(count, 0))))
                continue;
            event = decode<Event>(reader_.take());
        } catch (const std::exception &error) {
            event = Ended{Outcome::Failed, std::string("The worker's answer cannot be read: ") + error.what() + "."};
            process_.kill();
        }
        hasPlanned_ = hasPlanned_ || std::holds_alternative<Planned>(event);
        if (const auto *ended = std::get_if<Ended>(&event))
            ended_ = *ended;
        else
            Q_EMIT eventReceived(event);
    }
}

void WorkerJob::finish(int exitCode, QProcess::ExitStatus status) {
    readEvents();
    if (ended_)
        end(*ended_);
    else if (isCancelled_)
        end({Outcome::Cancelled});
    else
        end({Outcome::Failed, describeDeath(exitCode, status, diagnostics_ + process_.readAllStandardError())});
}

void WorkerJob::end(const Ended &ended) {
    hasEnded_ = true;
    if (isAbandoned_)
        deleteLater();
    else
        Q_EMIT eventReceived(ended);
}

} // namespace blindspot
