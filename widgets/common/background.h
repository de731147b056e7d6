#pragma once

#include <QFutureWatcher>
#include <QtConcurrentRun>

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
        auto *watcher = new QFutureWatcher<std::invoke_result_t<Work>>(this);
        ++pending_;
        connect(watcher, &QFutureWatcherBase::finished, this, [this, watcher, then] {
            --pending_;
            watcher->deleteLater();
            if (hasSucceeded(*watcher))
                then(watcher->future().takeResult());
        });
        watcher->setFuture(QtConcurrent::run(&pool_, [work] {
            // On Linux this is of the thread alone: below the GUI's, and above the worker's.
            setpriority(PRIO_PROCESS, 0, 5);
            return work();
        }));
    }

    bool isBusy() const { return pending_ > 0; }

Q_SIGNALS:
    void failed(const QString &message);

private:
    bool hasSucceeded(QFutureWatcherBase &watcher) {
        try {
            watcher.waitForFinished();
            return true;
        } catch (const QUnhandledException &wrapper) {
            try {
                std::rethrow_exception(wrapper.exception());
            } catch (const std::exception &error) {
                Q_EMIT failed(QString::fromUtf8(error.what()));
            }
        }
        return false;
    }

    QThreadPool pool_;
    int pending_ = 0;
};

} // namespace blindspot
