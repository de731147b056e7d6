#pragma once

#include "jobs/queue/job_queue.h"
#include "jobs/wording/paper_rows.h"
#include "widgets/plots/plot.h"
#include "widgets/plots/task_metric.h"

namespace blindspot {

/// The final loss and metric of a series' runs, by eps or by camera.
class SeriesPlot : public Plot {
    Q_OBJECT

public:
    SeriesPlot();

    /// All the runs of one series. Those that have not finished have no point yet.
    void showSeries(const std::vector<const ListedRun *> &runs);
    /// Of one run on a data set, from the clean frames up, beside noise.
    void showCurve(const Run &run);
    /// Adds that curve's intervals and a caption, for a plot that is only exported.
    void addBasis(const Run &run, const std::vector<PaperRow> &rows);
    /// Of a sweep whose attack stops: the lead figure by the frames since then.
    void showAftermath(const Run &run);
    /// Whichever of those two the run has, or if it has both, the user has chosen.
    void showSweep(const Run &run);

Q_SIGNALS:
    void curveChosen();

protected:
    Hover hoverAt(double x) const override;

private:
    void showCorruptions(const Run &run);
    /// Whether that differs from what is shown, in which case the plot is cleared for it.
    bool startAnew(const std::vector<double> &shown, const QString &valueName);

    QToolButton *aftermath_;
    std::vector<double> shown_; ///< Tells whether anything has changed.
    std::vector<Hover> points_;
};

} // namespace blindspot
