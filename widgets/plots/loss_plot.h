#pragma once

#include "jobs/job_queue.h"
#include "widgets/plots/plot.h"
#include "widgets/plots/task_metric.h"

namespace blindspot {

/// The loss and the task's metric by step, for the shown run and any that are laid over it.
class LossPlot : public Plot {
    Q_OBJECT

public:
    LossPlot();

    /// The first run has its restarts marked, and `step` is its place on the timeline.
    void showRuns(const std::vector<const ListedRun *> &runs, std::optional<int> step);

Q_SIGNALS:
    void stepClicked(int step);

protected:
    Hover hoverAt(double x) const override;

private:
    struct Curves {
        RunId id = 0;
        QCPGraph *loss = nullptr;
        QCPGraph *metric = nullptr;
    };

    void addRun(const ListedRun &listed, Extent &extent);
    void addMark(double step, const QPen &pen);

    std::vector<int64_t> shown_; ///< Tells whether anything has changed.
    TaskMetric metric_;
    std::vector<Curves> curves_;
    std::vector<QCPItemStraightLine *> marks_;
};

} // namespace blindspot
