#pragma once

#include <QElapsedTimer>

#include <string>

namespace blindspot {

/// On standard error: one line that is redrawn on a terminal, and a line every second or so in a log.
class ProgressBar {
public:
    ProgressBar();
    ProgressBar(const ProgressBar &) = delete;
    ProgressBar &operator=(const ProgressBar &) = delete;
    ~ProgressBar() { clear(); }

    /// `share` is from 0 to 1. A log gets a milestone however soon it comes.
    void show(double share, const std::string &text, bool isMilestone = false);
    void clear();

private:
    bool isTerminal_;
    std::string shown_;
    QElapsedTimer sinceLogged_;
};

} // namespace blindspot
