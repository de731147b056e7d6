#include "widgets/plots/loss_plot.h"

#include "jobs/wording/run_text.h"
#include "widgets/common/labels.h"
#include "widgets/common/named_moment.h"
#include "widgets/common/theme.h"

#include <qcustomplot.h>

namespace blindspot {
namespace {

constexpr QColor Neutral{0x8C, 0x93, 0x9E};

QString summaryOf(const Run &run) {
    const auto effect = run.effect();
    return effect
               ? joinedParts({LossPlot::tr("Loss %1 → %2")
                                  .arg(toQt(formatNumber(effect->first.loss)), toQt(formatNumber(effect->second.loss))),
                              splitLabel(run.job.spec)})
               : QString();
}

} // namespace

LossPlot::LossPlot() : Plot("lossPlot", tr("Loss by step"), tr("An attack's loss\nwill show here")) {
    const auto wholeSteps = QSharedPointer<QCPAxisTickerFixed>::create();
    wholeSteps->setScaleStrategy(QCPAxisTickerFixed::ssMultiples);
    wholeSteps->setTickCount(4);
    canvas().xAxis->setTicker(wholeSteps);
    canvas().xAxis->setLabel(tr("Steps taken"));
    canvas().yAxis->setLabel(tr("Loss"));
    const auto pressed = std::make_shared<QPoint>();
    connect(&canvas(), &QCustomPlot::mousePress, this, [pressed](QMouseEvent *event) { *pressed = event->pos(); });
    connect(&canvas(), &QCustomPlot::mouseRelease, this, [this, pressed](QMouseEvent *event) {
        if (event->button() == Qt::LeftButton && (event->pos() - *pressed).manhattanLength() <= 3 && !curves_.empty() &&
            isFirstShown_)
            Q_EMIT stepClicked(qRound(hoverAt(canvas().xAxis->pixelToCoord(event->position().x())).x));
    });
}

void LossPlot::addRun(const ListedRun &listed, Extent &extent) {
    const Run &run = listed.run;
    QVector<QCPGraphData> losses;
    QVector<QCPGraphData> scores;
    const auto addPoint = [&](double step, const Prediction &prediction) {
        losses.append({step, std::isfinite(prediction.loss) ? prediction.loss : qQNaN()});
        scores.append({step, metric_.of(prediction)});
        extent.include(prediction.loss);
    };
    const auto addGap = [&](double step) { addPoint(step - 0.5, {.loss = NAN}); };
    const std::vector<int> restarts = run.restartSteps();
    for (const Step &step : run.steps) {
        if (step.scored) // Held-out frames are not steps of the training.
            break;
        if (std::ranges::binary_search(restarts, step.index))
            addGap(step.index);
        addPoint(step.index, step.prediction);
    }
    const auto taken = static_cast<double>(run.steps.size());
    double resultAt = -1;
    if (run.result && run.result->prediction && run.isAttackOnFrame()) {
        resultAt = taken;
        // A result is the worst point of all steps and starts, so the curve need not lead to it.
        const double reached = run.result->prediction->loss;
        const auto isAsBad = [&](const Step &step) { return step.prediction.loss >= reached; };
        const bool mayBeEarlier = !restarts.empty() || (std::ranges::any_of(run.steps, isAsBad) &&
                                                        run.steps.back().prediction.loss != reached);
        if (mayBeEarlier) {
            addGap(taken);
            extent.right = std::max(extent.right, taken * 1.05); // Or the axis would hide its mark.
        }
        addPoint(taken, *run.result->prediction);
    }
    // A long run's curve would hug the left edge if its end were in view from the start.
    extent.right = std::max({extent.right, taken, run.ended ? 0 : std::min(1.0 * run.job.spec.stepCount(), 100.0)});

    const Curves curves{listed.id, addCurve(runColour(listed.id), Legend::Mark::Line),
                        addCurve(runColour(listed.id), Legend::Mark::Dashes, figureAxis(metric_.name())), resultAt};
    curves.loss->data()->set(losses, /*alreadySorted=*/true);
    curves.metric->data()->set(scores, /*alreadySorted=*/true);
    curves.loss->setScatterStyle({QCPScatterStyle::ssDisc, 4});
    curves.metric->setScatterStyle({QCPScatterStyle::ssSquare, 4});
    // A result that stands apart has no line to show it, so a long curve keeps its first and its last mark.
    const int between = std::max(static_cast<int>(losses.size()) - 2, 0);
    curves.loss->setScatterSkip(taken <= 40 ? 0 : between);
    curves.metric->setScatterSkip(between);
    for (QCPGraph *curve : {curves.loss, curves.metric})
        curve->setAntialiased(taken <= 1000);
    curves_.push_back(curves);
}

void LossPlot::addMark(double step, const QPen &pen) {
    auto *line = new QCPItemStraightLine(&canvas());
    line->point1->setCoords(step, 1);
    line->point2->setCoords(step, 2);
    line->setPen(pen);
    line->setAntialiased(false);
    marks_.push_back(line);
}

void LossPlot::showRuns(const std::vector<const ListedRun *> &runs, std::optional<int> step, bool isFirstShown) {
    isFirstShown_ = isFirstShown;
    std::vector<int64_t> shown{step.value_or(-1), isFirstShown ? 1 : 0};
    for (const ListedRun *listed : runs)
        shown.insert(shown.end(), {listed->id, std::ssize(listed->run.steps), listed->run.ended ? 1 : 0,
                                   listed->run.result ? 1 : 0});
    if (std::exchange(shown_, shown) == shown)
        return;
    canvas().clearGraphs();
    curves_.clear();
    for (QCPItemStraightLine *mark : std::exchange(marks_, {}))
        canvas().removeItem(mark);
    if (runs.empty()) {
        redraw({}, {}, {});
        return;
    }

    const Run &first = runs.front()->run;
    metric_ = TaskMetric(first, first.clean ? *first.clean
                                            : (first.steps.empty() ? Prediction() : first.steps.front().prediction));
    Extent extent;
    for (const ListedRun *listed : runs)
        addRun(*listed, extent);
    QList<Legend::Entry> legend{{tr("Loss"), namesRuns() ? Neutral : runColour(runs.front()->id), Legend::Mark::Line}};
    legend += {metric_.name(), legend.first().colour, Legend::Mark::Dashes};
    for (const ListedRun *listed : runs) {
        if (namesRuns())
            legend += {tr("Run %1").arg(listed->id), runColour(listed->id)};
    }
    for (const int restart : isFirstShown ? first.restartSteps() : std::vector<int>())
        addMark(restart, QPen(Neutral, 0, Qt::DotLine));
    if (!marks_.empty())
        legend += {tr("Restart"), Neutral, Legend::Mark::Dots};
    if (step)
        addMark(*step, QPen(colours::Selection, 2));
    redraw(extent, isFirstShown ? summaryOf(first) : QString(), legend);
}

Plot::Hover LossPlot::hoverAt(double x) const {
    double last = 0;
    for (const Curves &curves : curves_)
        last =
            std::max(last, curves.loss->dataCount() > 0 ? curves.loss->dataMainKey(curves.loss->dataCount() - 1) : 0);
    Hover hover{std::clamp(std::round(x), 0.0, last), {}};
    for (const Curves &curves : curves_) {
        const int index = curves.loss->findBegin(hover.x, /*expandedRange=*/false);
        if (index < curves.loss->dataCount())
            hover.text += '\n' + (namesRuns() ? tr("Run %1: ").arg(curves.id) : QString()) +
                          tr("loss %1, %2 %3")
                              .arg(toQt(formatNumber(curves.loss->dataMainValue(index))),
                                   toQt(nameInSentence(metric_.name().toStdString())),
                                   QString::number(curves.metric->dataMainValue(index), 'f', 2)) +
                          (hover.x == curves.resultAt ? tr(" (result)") : QString());
    }
    if (!hover.text.isEmpty())
        hover.text.prepend(tr("Steps taken: %1").arg(qRound(hover.x)));
    return hover;
}

} // namespace blindspot
