#pragma once

#include "jobs/queue/job_queue.h"

#include <QListWidget>

#include <set>

namespace blindspot {

/// Every run, with its progress. The current row is the one that is shown, and ticked rows are laid over it in plots.
class RunList : public QListWidget {
    Q_OBJECT

public:
    RunList();

    void showRuns(const JobQueue &queue, RunId shown, const std::set<RunId> &overlaid);

Q_SIGNALS:
    void runChosen(blindspot::RunId id);
    void overlayChosen(blindspot::RunId id, bool isOverlaid);

protected:
    void paintEvent(QPaintEvent *event) override;

private:
    bool isUpdating_ = false;
    bool showsOrigins_ = false;
};

/// What a run is doing, or what came of it.
QString stateText(const ListedRun &listed);

} // namespace blindspot
