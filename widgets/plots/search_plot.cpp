#include "widgets/plots/search_plot.h"

#include "jobs/wording/search_text.h"
#include "widgets/common/labels.h"
#include "widgets/common/theme.h"

#include <qcustomplot.h>

namespace blindspot {

SearchPlot::SearchPlot()
    : Plot("searchPlot", tr("Search"), tr("No search is shown.\nStart one from the\nAttack menu in Objects")) {}

void SearchPlot::showRun(const Run &run) {
    QStringList trials;
    for (const Trial &trial : run.trials)
        trials +=
            (trial.isFooled ? tr("%1 fools it") : tr("%1 does not fool it")).arg(toQt(amountText(run, trial.amount))) +
            (&trial == run.heldTrial() ? tr("\nThe run holds this one") : QString());
    if (std::exchange(trials_, trials) == trials)
        return;
    canvas().clearGraphs();
    if (!run.job.spec.search || trials.isEmpty()) {
        redraw({}, {}, {});
        return;
    }
    const bool isOfPixels = run.job.spec.search->axis == Search::Axis::Pixels;
    const bool isInLevels = !isOfPixels && run.job.spec.attack.norm == Norm::Linf;
    QCPGraph *path = addCurve(Qt::gray, Legend::Mark::Dots);
    QCPGraph *fooling = addCurve(colours::Attack, Legend::Mark::Line);
    QCPGraph *failing = addCurve(colours::Memory, Legend::Mark::Line);
    for (const auto &[curve, shape] :
         {std::pair(fooling, QCPScatterStyle::ssCross), std::pair(failing, QCPScatterStyle::ssCircle)}) {
        curve->setLineStyle(QCPGraph::lsNone);
        curve->setScatterStyle({shape, QPen(curve->pen().color(), 1.6), Qt::NoBrush, 7});
    }
    Extent extent{0.5, static_cast<double>(trials.size()) + 0.5};
    for (const Trial &trial : run.trials) {
        const double amount = trial.amount * (isInLevels ? 255 : 1);
        for (QCPGraph *curve : {path, trial.isFooled ? fooling : failing})
            curve->addData(trial.index + 1, amount);
        extent.include(amount);
    }
    const auto wholeTrials = QSharedPointer<QCPAxisTickerFixed>::create();
    wholeTrials->setScaleStrategy(QCPAxisTickerFixed::ssMultiples);
    canvas().xAxis->setTicker(wholeTrials);
    canvas().xAxis->setLabel(tr("Trial"));
    canvas().yAxis->setLabel(isOfPixels ? tr("Pixels") : (isInLevels ? tr("ε in 255ths") : tr("ε")));
    const Trial *held = run.heldTrial();
    redraw(extent, held != nullptr && held->isFooled ? toQt(amountText(run, held->amount)) : QString(),
           {{tr("Fooled"), colours::Attack, Legend::Mark::Cross},
            {tr("Not fooled"), colours::Memory, Legend::Mark::Ring}});
}

Plot::Hover SearchPlot::hoverAt(double x) const {
    const auto trial = std::clamp<qsizetype>(qRound(x), 1, std::max<qsizetype>(trials_.size(), 1));
    return {static_cast<double>(trial), trials_.value(trial - 1)};
}

} // namespace blindspot
