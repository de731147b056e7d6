#pragma once

#include "jobs/queue/job_queue.h"
#include "widgets/plots/plot.h"
#include "widgets/plots/task_metric.h"

namespace blindspot {

/// The loss and the task's metric by step, for the shown run and any that are laid over it.
class LossPlot : public Plot {
    Q_OBJECT

public:
    LossPlot();

    /// The first run has its restarts marked, and `step` is its place on the timeline. If it is not the one that is
    /// shown, all are only laid over the plot, and each is named.
    void showRuns(const std::vector<const ListedRun *> &runs, std::optional<int> step, bool isFirstShown = true);

Q_SIGNALS:
    void stepClicked(int step);

protected:
    Hover hoverAt(double x) const override;

private:
    struct Curves {
        RunId id = 0;
        QCPGraph *loss = nullptr;
        QCPGraph *metric = nullptr;
        double resultAt = -1; ///< Its result is drawn after its last step, whichever step it is from.
    };

    bool namesRuns() const { return curves_.size() > 1 || !isFirstShown_; }
    void addRun(const ListedRun &listed, Extent &extent);
    void addMark(double step, const QPen &pen);

    std::vector<int64_t> shown_; ///< Tells whether anything has changed.
    TaskMetric metric_;
    bool isFirstShown_ = true;
    std::vector<Curves> curves_;
    std::vector<QCPItemStraightLine *> marks_;
};

} // namespace blindspot
