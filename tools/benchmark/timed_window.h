#pragma once

#include "window/driver.h"

#include <QJsonObject>

namespace blindspot {

inline double now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline void waitUntil(const std::function<bool()> &condition) {
    QEventLoop loop; // Unlike QTest's waits it never sleeps on an event, which would count as a stall.
    QTimer poll;
    poll.callOnTimeout([&] {
        if (condition())
            loop.quit();
    });
    poll.start(2);
    loop.exec();
}

inline void waitSeconds(double seconds) {
    waitUntil([end = now() + seconds] { return now() >= end; });
}

/// The real window, with its stalls and frame rates noted by name.
class TimedWindow : public WindowDriver {
public:
    /// Notes the longest that the event loop was kept from running while `work` ran.
    void watch(const QString &name, const std::function<void()> &work) {
        double longest = 0;
        double last = now();
        QTimer tick;
        tick.setTimerType(Qt::PreciseTimer);
        tick.callOnTimeout([&] {
            const double before = std::exchange(last, now());
            longest = std::max(longest, last - before);
        });
        tick.start(1);
        work();
        waitSeconds(0.1);
        stalls[name] = std::max(longest, stalls[name].toDouble());
    }

    /// Sends one input after another for some seconds, each drawn before the next.
    void timeFrames(const QString &name, const std::function<void(int)> &input) {
        watch(name, [&] {
            const double start = now();
            int frames = 0;
            for (; now() < start + 3; ++frames) {
                input(frames);
                QCoreApplication::processEvents();
                QGuiApplication::sync(); // Until the X server has it.
            }
            rates[name] = frames / (now() - start);
        });
    }

    QJsonObject stalls;
    QJsonObject rates;
};

} // namespace blindspot
