#include "cli/terminal_indexing.h"

#include "cli/progress_bar.h"
#include "core/errors.h"

#include <QScopeGuard>

#include <atomic>
#include <csignal>

namespace blindspot {
namespace {

std::atomic<bool> wasStopped = false; // NOLINT(*-non-const-global-variables): all that a signal handler can reach.

} // namespace

void indexInTerminal(const std::function<void(const IndexProgress &)> &open) {
    const auto interrupt = [](int signal) {
        wasStopped = true;
        (void)std::signal(signal, SIG_DFL); // A second one ends a read that hangs.
    };
    const auto restore =
        qScopeGuard([onInterrupt = std::signal(SIGINT, interrupt), onTerminate = std::signal(SIGTERM, interrupt)] {
            (void)std::signal(SIGINT, onInterrupt);
            (void)std::signal(SIGTERM, onTerminate);
        });
    ProgressBar bar;
    open([&](double share) {
        if (wasStopped)
            throw Cancelled();
        bar.show(share, "Indexing the tables, " + std::to_string(static_cast<int>(share * 100)) + "%");
    });
    if (wasStopped)
        throw Cancelled();
}

} // namespace blindspot
