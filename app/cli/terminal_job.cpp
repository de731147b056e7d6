#include "cli/terminal_job.h"

#include "jobs/run_text.h"
#include "jobs/worker.h"

#include <QElapsedTimer>
#include <QEventLoop>
#include <QTimer>

#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <iostream>

namespace blindspot {
namespace {

std::atomic<bool> wasInterrupted = false; // NOLINT(*-non-const-global-variables): all that a signal handler can reach.

/// One line that is redrawn on a terminal, and a line every second or so in a log.
class ProgressBar {
public:
    ~ProgressBar() { clear(); }

    void show(const Run &run) {
        constexpr int64_t Width = 24;
        const auto filled = static_cast<size_t>(Width * std::ssize(run.steps) / std::max(run.job.spec.stepCount(), 1));
        std::string line = "[" + std::string(filled, '#') + std::string(Width - filled, '.') + "] " + progressText(run);
        if (line == shown_)
            return;
        if (isTerminal_) {
            std::cerr << "\r\x1B[K" << line.substr(0, columns() - 1) << std::flush;
        } else if (run.steps.size() == 1 || !sinceLogged_.isValid() || sinceLogged_.elapsed() > 1000) {
            std::cerr << line << '\n';
            sinceLogged_.start();
        } else {
            return;
        }
        shown_ = std::move(line);
    }

    void clear() {
        if (isTerminal_ && !std::exchange(shown_, {}).empty())
            std::cerr << "\r\x1B[K" << std::flush;
    }

private:
    static size_t columns() {
        winsize size{};
        return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
    }

    bool isTerminal_ = isatty(STDERR_FILENO) != 0;
    std::string shown_;
    QElapsedTimer sinceLogged_;
};

} // namespace

Ended runInTerminal(const Job &job, const Run &run, const std::function<bool(const Event &)> &onEvent) {
    std::optional<Ended> ended;
    ProgressBar progress;
    QEventLoop loop;
    std::exception_ptr failure;
    Worker worker;
    QObject::connect(&worker, &Worker::eventReceived, &loop, [&](const Event &event) {
        if (const auto *last = std::get_if<Ended>(&event))
            ended = *last;
        try {
            if (!failure && onEvent(event))
                worker.cancel();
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
            progress.show(run);
    });

    for (const int signal : {SIGINT, SIGTERM})
        (void)std::signal(signal, [](int) { wasInterrupted = true; });
    QTimer interruptPoll;
    interruptPoll.callOnTimeout([&] {
        if (wasInterrupted.exchange(false))
            worker.cancel();
    });
    interruptPoll.start(25);
    worker.run(job);
    loop.exec();
    if (failure)
        std::rethrow_exception(failure);
    return ended.value_or(Ended{});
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
