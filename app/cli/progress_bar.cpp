#include "cli/progress_bar.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <iostream>
#include <utility>

namespace blindspot {
namespace {

size_t columns() {
    winsize size{};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

} // namespace

ProgressBar::ProgressBar() : isTerminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressBar::show(double share, const std::string &text, bool isMilestone) {
    constexpr size_t Width = 24;
    const auto filled = std::min(static_cast<size_t>(Width * share), Width);
    std::string line = "[" + std::string(filled, '#') + std::string(Width - filled, '.') + "] " + text;
    if (line == shown_)
        return;
    if (isTerminal_) {
        std::cerr << "\r\x1B[K" << line.substr(0, columns() - 1) << std::flush;
    } else if (isMilestone || !sinceLogged_.isValid() || sinceLogged_.elapsed() > 1000) {
        std::cerr << line << '\n';
        sinceLogged_.start();
    } else {
        return;
    }
    shown_ = std::move(line);
}

void ProgressBar::clear() {
    if (isTerminal_ && !std::exchange(shown_, {}).empty())
        std::cerr << "\r\x1B[K" << std::flush;
}

} // namespace blindspot
