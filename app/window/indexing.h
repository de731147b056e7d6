#pragma once

#include "scene/progress.h"

#include <QObject>

#include <atomic>
#include <optional>

namespace blindspot {

/// How far the indexing of a scene's tables has come on another thread, and the way to stop it.
class Indexing : public QObject {
    Q_OBJECT

public:
    /// For one piece of work on another thread. This object must outlive the work.
    IndexProgress watch();
    /// Makes all work that is being watched throw Cancelled, if it is indexing or comes to.
    void cancel();
    /// None while nothing is being indexed.
    std::optional<int> percent() const { return percent_; }

Q_SIGNALS:
    void changed();

private:
    void report(int round, std::optional<int> percent);

    std::atomic<int> round_ = 0;
    std::optional<int> percent_;
};

} // namespace blindspot
