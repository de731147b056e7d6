#pragma once

#include <QObject>
#include <QThreadPool>

#include <sys/resource.h>

namespace blindspot {

/// Does work off the GUI thread, one piece at a time, so that results arrive in the order in which they were asked for.
class Background : public QObject {
    Q_OBJECT

public:
    Background() { pool_.setMaxThreadCount(1); }
    ~Background() override { pool_.waitForDone(); }

    /// `then` gets what `work` returns, on the GUI thread. What `work` throws becomes failed().
    template <class Work, class Then> void run(const Work &work, const Then &then) {
        ++pending_;
        pool_.start([this, work, then] {
            // On Linux this is of the thread alone: below the GUI's, and above the worker's.
            setpriority(PRIO_PROCESS, 0, 5);
            try {
                deliver([then, result = work()] { then(result); });
            } catch (const std::exception &error) {
                deliver([this, message = QString::fromUtf8(error.what())] { Q_EMIT failed(message); });
            }
        });
    }

    bool isBusy() const { return pending_ > 0; }

Q_SIGNALS:
    void failed(const QString &message);

private:
    template <class Action> void deliver(Action action) {
        QMetaObject::invokeMethod(this, [this, action = std::move(action)] {
            --pending_;
            action();
        });
    }

    QThreadPool pool_;
    int pending_ = 0;
};

} // namespace blindspot
