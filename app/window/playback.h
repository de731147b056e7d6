#pragma once

#include "jobs/queue/job_queue.h"

#include <QElapsedTimer>

namespace blindspot {

/// Builds a run again from its events, each at the time that it first came.
class Playback : public QObject {
    Q_OBJECT

public:
    Playback();

    void start(const ListedRun &listed, int speed);
    void stop();

    /// The run as far as it has got, or null if none is playing.
    const ListedRun *current() const { return timer_.isActive() ? &played_ : nullptr; }
    int speed() const { return speed_; }

Q_SIGNALS:
    void changed();

private:
    void advance();

    ListedRun played_;
    std::multimap<double, Event> toCome_;
    int speed_ = 1;
    QElapsedTimer clock_;
    QTimer timer_;
};

} // namespace blindspot
