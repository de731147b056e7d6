#include "cli/terminal_job.h"

#include "cli/progress_bar.h"
#include "jobs/replay/replay.h"
#include "jobs/wording/run_text.h"
#include "jobs/workers/worker_pool.h"

#include <QEventLoop>
#include <QTimer>

#include <atomic>
#include <csignal>
#include <iostream>

namespace blindspot {
namespace {

std::atomic<bool> wasInterrupted = false; // NOLINT(*-non-const-global-variables): all that a signal handler can reach.

} // namespace

Ended runInTerminal(const Job &job, const Run &run, const std::function<bool(const Event &)> &onEvent) {
    std::optional<Ended> ended;
    ProgressBar progress;
    QEventLoop loop;
    std::exception_ptr failure;
    for (const int signal : {SIGINT, SIGTERM})
        (void)std::signal(signal, [](int) { wasInterrupted = true; });
    WorkerPool workers;
    RunningJob &running = workers.start(job);
    QObject::connect(&running, &RunningJob::eventReceived, &loop, [&](const Event &event) {
        if (const auto *last = std::get_if<Ended>(&event))
            ended = *last;
        try {
            if (!failure && onEvent(event))
                running.cancel();
        } catch (const std::exception &) {
            failure = std::current_exception(); // It must not unwind through Qt.
        }
        if (const auto *warning = std::get_if<Warning>(&event)) {
            progress.clear();
            std::cerr << "Warning: " << warning->message << '\n';
        }
        if (ended || failure)
            loop.quit();
        else if (run.plan && !run.ended &&
                 job.spec.stepCount() > 0) // Not before, so that a bad model gets one sentence alone.
            progress.show(static_cast<double>(run.steps.size()) / std::max(run.job.stepCount(), 1), progressText(run),
                          run.steps.size() == 1);
    });

    QTimer interruptPoll;
    interruptPoll.callOnTimeout([&] {
        if (wasInterrupted.exchange(false) && !ended)
            running.cancel();
    });
    interruptPoll.start(25);
    loop.exec();
    if (failure)
        std::rethrow_exception(failure);
    return ended.value_or(Ended{});
}

Ended traceInTerminal(Run &run, const EventSink &store) {
    const Replay replay = Replay::toTrace(run);
    return runInTerminal(replay.run().job, replay.run(), [&](const Event &event) {
        if (std::holds_alternative<Activations>(event)) {
            run.apply(event);
            store(event);
        }
        return false;
    });
}

void runInTerminal(Run &run, const EventSink &then) {
    runInTerminal(run.job, run, [&](const Event &event) {
        run.apply(event);
        if (then)
            then(event);
        return false;
    });
}

} // namespace blindspot
