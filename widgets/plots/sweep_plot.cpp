#include "widgets/plots/sweep_plot.h"

#include "jobs/run_text.h"
#include "widgets/common/labels.h"
#include "widgets/common/theme.h"

#include <qcustomplot.h>

namespace blindspot {

SweepPlot::SweepPlot()
    : Plot("sweepPlot", tr("Sweep"), tr("Press Sweep to attack at\nseveral eps, or each\ncamera in turn")) {
    canvas().yAxis->setLabel(tr("Final loss"));
}

void SweepPlot::showSweep(const std::vector<const ListedRun *> &runs) {
    std::vector<double> shown;
    for (const ListedRun *listed : runs) {
        shown.insert(shown.end(), {1.0 * listed->id, listed->run.firstFigures ? listed->run.firstFigures->loss : -1});
    }
    if (std::exchange(shown_, shown) == shown)
        return;
    canvas().clearGraphs();
    points_.clear();
    if (runs.empty()) {
        redraw({}, {}, {});
        return;
    }

    const bool isByEps = runs.front()->run.label.point.axis == SweepPoint::Axis::Eps;
    const TaskMetric metric{
        std::ranges::any_of(runs, [](const ListedRun *of) { return of->run.clean && of->run.clean->miou; })};
    QCPGraph *losses = addCurve(colours::Attack, Legend::Mark::Line);
    QCPGraph *scores = addCurve(colours::Memory, Legend::Mark::Dashes, shareAxis(metric.name()));
    losses->setScatterStyle({QCPScatterStyle::ssDisc, 7});
    scores->setScatterStyle({QCPScatterStyle::ssSquare, colours::Memory, colours::Memory, 6});
    if (!isByEps) { // Nothing lies between two cameras.
        losses->setLineStyle(QCPGraph::lsImpulse);
        scores->setLineStyle(QCPGraph::lsNone);
    }
    const double perUnit = isByEps ? 255 : 1;
    const double last = runs.back()->run.label.point.value * perUnit;
    Extent extent{isByEps ? 0 : -0.5, isByEps ? last * 1.05 : last + 0.5};
    const auto names = QSharedPointer<QCPAxisTickerText>::create();
    for (const ListedRun *listed : runs) {
        const double x = listed->run.label.point.value * perUnit;
        names->addTick(x, toQt(shortCameraName(listed->run.label.point.label)).replace(' ', '\n'));
        if (const std::optional<Prediction> &reached = listed->run.firstFigures) {
            losses->addData(x, reached->loss);
            scores->addData(x, metric.of(*reached));
            extent.include(reached->loss);
            points_.push_back({x, tr("Run %1: %2\nLoss %3\n%4 %5")
                                      .arg(QString::number(listed->id), toQt(listed->run.label.point.label),
                                           toQt(formatNumber(reached->loss)), metric.name(),
                                           QString::number(metric.of(*reached), 'f', 2))});
        }
    }
    canvas().xAxis->setTicker(isByEps ? QSharedPointer<QCPAxisTicker>::create() : names.staticCast<QCPAxisTicker>());
    canvas().xAxis->ticker()->setTickCount(4);
    canvas().xAxis->setLabel(isByEps ? tr("Eps, in 255ths") : QString());
    redraw(extent, tr("%1 of %2 runs finished").arg(points_.size()).arg(runs.size()),
           {{tr("Final loss"), colours::Attack, Legend::Mark::Line},
            {metric.name(), colours::Memory, Legend::Mark::Dashes}});
}

Plot::Hover SweepPlot::hoverAt(double x) const {
    return points_.empty() ? Hover()
                           : std::ranges::min(points_, {}, [&](const Hover &point) { return std::abs(point.x - x); });
}

} // namespace blindspot
