#pragma once

#include "jobs/queue/job_queue.h"
#include "widgets/plots/plot.h"

namespace blindspot {

/// Memory by time, with the phases of each step, the budget, and what plain autograd would take.
class MemoryPlot : public Plot {
    Q_OBJECT

public:
    MemoryPlot();

    /// Of `others`, only what a budget bounds is drawn.
    void showRuns(const Run &run, const std::vector<const ListedRun *> &others);

protected:
    Hover hoverAt(double x) const override;

private:
    class PhaseStrip;

    QCPGraph *addSamples(const Run &run, int64_t MemorySample::*member, QColor colour, Extent &extent);
    void addLimit(const QString &name, int64_t bytes, Legend::Entry style, Extent &extent,
                  QList<Legend::Entry> &legend);

    std::vector<double> shown_; ///< Tells whether anything has changed.
    std::vector<MemorySample> samples_;
    double unit_ = 1;
};

} // namespace blindspot
