#pragma once

#include "jobs/job_queue.h"
#include "widgets/plots/plot.h"
#include "widgets/plots/task_metric.h"

namespace blindspot {

/// The final loss and metric of a sweep's runs, by eps or by camera.
class SweepPlot : public Plot {
    Q_OBJECT

public:
    SweepPlot();

    /// All the runs of one sweep. Those that have not finished have no point yet.
    void showSweep(const std::vector<const ListedRun *> &runs);
    /// Of one run on a data set, from the clean frames up, beside noise.
    void showCurve(const Run &run);

protected:
    Hover hoverAt(double x) const override;

private:
    std::vector<double> shown_; ///< Tells whether anything has changed.
    std::vector<Hover> points_;
};

} // namespace blindspot
