#include "widgets/plots/series_plot.h"

#include "jobs/options/settings.h"
#include "jobs/wording/run_text.h"
#include "widgets/common/actions.h"
#include "widgets/common/labels.h"
#include "widgets/common/named_moment.h"
#include "widgets/common/theme.h"
#include "widgets/plots/aftermath_rows.h"

#include <qcustomplot.h>

namespace blindspot {
namespace {

QString epsLabel(bool isInLevels) {
    return isInLevels ? SeriesPlot::tr("Eps, in 255ths") : SeriesPlot::tr("Eps, in L2");
}

} // namespace

SeriesPlot::SeriesPlot() : Plot("seriesPlot", tr("Series"), {}), aftermath_(new QToolButton) {
    canvas().yAxis->setLabel(tr("Final loss"));
    describe(*aftermath_, "afterTheAttack", tr("After"), tr("By the frames since the attack stopped, and not by eps."));
    aftermath_->setText(aftermath_->accessibleName());
    aftermath_->setCheckable(true);
    aftermath_->setChecked(true);
    aftermath_->hide();
    addButton(aftermath_);
    connect(aftermath_, &QToolButton::toggled, this, &SeriesPlot::curveChosen);
}

bool SeriesPlot::startAnew(const std::vector<double> &shown, const QString &valueName) {
    if (std::exchange(shown_, shown) == shown)
        return false;
    canvas().clearGraphs();
    canvas().yAxis->setLabel(valueName);
    points_.clear();
    return true;
}

void SeriesPlot::showSweep(const Run &run) {
    const bool hasAftermath = !aftermathPoints(run).empty();
    aftermath_->setVisible(hasAftermath);
    if (hasAftermath && aftermath_->isChecked())
        showAftermath(run);
    else
        showCurve(run);
}

void SeriesPlot::showAftermath(const Run &run) {
    const std::vector<const CurvePoint *> points = aftermathPoints(run);
    std::vector<double> shown{-2};
    for (const CurvePoint *point : points)
        shown.insert(shown.end(), {point->eps, point->attacked.frames(), point->attacked[total::LossSum]});
    if (points.empty() || !startAnew(shown, {}))
        return;
    const TaskMetric metric(run, predictionOf(points.front()->attacked));
    canvas().yAxis->setLabel(metric.name());
    const QList<Legend::Entry> legend{{tr("Clean"), colours::Memory, Legend::Mark::Dashes},
                                      {tr("Attacked"), colours::Attack, Legend::Mark::Line},
                                      {tr("With noise"), colours::Caution, Legend::Mark::Dots}};
    for (const Legend::Entry &entry : legend)
        addCurve(entry.colour, entry.mark);
    canvas().graph(1)->setScatterStyle({QCPScatterStyle::ssDisc, 7});
    Extent extent{-0.1, static_cast<double>(points.size()) - 0.9};
    for (int since = 0; const CurvePoint *point : points) {
        Hover &hover = points_.emplace_back(
            Hover{1.0 * since, since == 0 ? tr("Under attack") : tr("%1 later").arg(toQt(framesText(since)))});
        for (int curve = 0; const Tally *tally : {&point->clean, &point->attacked, &point->noise}) {
            const double value = metric.of(predictionOf(*tally));
            canvas().graph(curve)->addData(since, value);
            extent.include(value);
            hover.text += '\n' + legend[curve++].name + ' ' + QString::number(value, 'f', 3);
        }
        ++since;
    }
    const auto wholeFrames = QSharedPointer<QCPAxisTickerFixed>::create();
    wholeFrames->setScaleStrategy(QCPAxisTickerFixed::ssMultiples);
    canvas().xAxis->setTicker(wholeFrames);
    canvas().xAxis->setLabel(joinedParts({tr("Frames since the attack"), splitLabel(run.job.spec)}, "; "));
    redraw(extent, tr("At ε %1").arg(toQt(formatEps(points.front()->eps, run.job.spec.attack.norm))), legend);
}

void SeriesPlot::showSeries(const std::vector<const ListedRun *> &runs) {
    aftermath_->hide();
    setEmptyText(tr("No run of a series is shown.\nPress Series to attack at several\neps, or each camera in turn"));
    std::vector<double> shown;
    for (const ListedRun *listed : runs) {
        shown.insert(shown.end(), {1.0 * listed->id, listed->run.firstFigures ? listed->run.firstFigures->loss : -1});
    }
    if (!startAnew(shown, tr("Final loss")))
        return;
    if (runs.empty()) {
        redraw({}, {}, {});
        return;
    }

    const bool isByEps = runs.front()->run.label.point.axis == SeriesPoint::Axis::Eps;
    const auto scored =
        std::ranges::find_if(runs, [](const ListedRun *of) { return of->run.firstFigures.has_value(); });
    const TaskMetric metric = scored != runs.end()
                                  ? TaskMetric((*scored)->run, (*scored)->run.firstFigures.value_or(Prediction()))
                                  : TaskMetric();
    QCPGraph *losses = addCurve(colours::Attack, Legend::Mark::Line);
    QCPGraph *scores = addCurve(colours::Memory, Legend::Mark::Dashes, figureAxis(metric.name()));
    losses->setScatterStyle({QCPScatterStyle::ssDisc, 7});
    scores->setScatterStyle({QCPScatterStyle::ssSquare, colours::Memory, colours::Memory, 6});
    if (!isByEps) { // Nothing lies between two cameras.
        losses->setLineStyle(QCPGraph::lsImpulse);
        scores->setLineStyle(QCPGraph::lsNone);
    }
    const bool isInLevels = isByEps && runs.front()->run.job.spec.attack.norm == Norm::Linf;
    const double perUnit = isInLevels ? 255 : 1;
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
    canvas().xAxis->setLabel(
        joinedParts({isByEps ? epsLabel(isInLevels) : QString(), splitLabel(runs.front()->run.job.spec)}, "; "));
    redraw(extent, tr("%1 of %2 runs finished").arg(points_.size()).arg(runs.size()),
           {{tr("Final loss"), colours::Attack, Legend::Mark::Line},
            {metric.name(), colours::Memory, Legend::Mark::Dashes}});
}

/// A curve for each corruption, by severity.
void SeriesPlot::showCorruptions(const Run &run) {
    const Prediction clean = predictionOf(run.curve().front().clean);
    const TaskMetric metric(run, clean);
    canvas().yAxis->setLabel(metric.name());
    QList<Legend::Entry> legend;
    Extent extent{-0.1, 3.1};
    extent.include(metric.of(clean));
    for (int severity = 0; severity <= 3; ++severity)
        points_.push_back({1.0 * severity, severity == 0 ? tr("Clean %1").arg(metric.of(clean), 0, 'f', 3)
                                                         : tr("Severity %1").arg(severity)});
    for (size_t place = 0; const CurvePoint &point : run.curve()) {
        const AttackSettings own = run.job.spec.atPoint(place++).attack;
        const QString name = toQt(std::string(choiceOf(own.corruption).label));
        if (legend.isEmpty() || legend.last().name != name) {
            legend += {name, runColour(static_cast<int>(own.corruption)), Legend::Mark::Line};
            addCurve(legend.last().colour, Legend::Mark::Line)->addData(0, metric.of(clean));
            canvas().graph()->setScatterStyle({QCPScatterStyle::ssDisc, 6});
        }
        const double value = metric.of(predictionOf(point.attacked));
        Hover &hover = points_.at(static_cast<size_t>(own.severity) + 1);
        canvas().graph()->addData(hover.x, value);
        hover.text += '\n' + name + ' ' + QString::number(value, 'f', 3);
        extent.include(value);
    }
    canvas().xAxis->setTicker(QSharedPointer<QCPAxisTickerFixed>::create());
    canvas().xAxis->setLabel(joinedParts({tr("Severity"), splitLabel(run.job.spec)}, "; "));
    redraw(extent, tr("Over %1").arg(toQt(framesText(std::lround(run.curve().front().attacked.frames())))), legend);
}

void SeriesPlot::showCurve(const Run &run) {
    setEmptyText(tr("No frame of this sweep\nhas been scored yet"));
    std::vector<double> shown{-1};
    for (const CurvePoint &point : run.curve())
        shown.insert(shown.end(),
                     {point.eps, point.attacked.frames(), point.attacked[total::LossSum], point.noise[total::LossSum]});
    if (!startAnew(shown, tr("Final loss")))
        return;
    if (run.curve().empty() || run.curve().front().attacked.frames() == 0) {
        redraw({}, {}, {});
        return;
    }

    if (run.job.spec.attack.isCorruption()) {
        showCorruptions(run);
        return;
    }
    const Prediction clean = predictionOf(run.curve().front().clean);
    const TaskMetric metric = TaskMetric(run, clean);
    const bool isInLevels = run.job.spec.attack.norm == Norm::Linf;
    QCPGraph *losses = addCurve(colours::Attack, Legend::Mark::Line);
    QCPGraph *scores = addCurve(colours::Memory, Legend::Mark::Dashes, figureAxis(metric.name()));
    QCPGraph *noise = addCurve(colours::Memory, Legend::Mark::Dots, figureAxis(metric.name()));
    losses->setScatterStyle({QCPScatterStyle::ssDisc, 7});
    scores->setScatterStyle({QCPScatterStyle::ssSquare, colours::Memory, colours::Memory, 6});
    Extent extent{0, 0};
    const auto add = [&](double eps, const Prediction &attacked, const Prediction &noisy) {
        const double x = eps * (isInLevels ? 255 : 1);
        losses->addData(x, attacked.loss);
        scores->addData(x, metric.of(attacked));
        noise->addData(x, metric.of(noisy));
        extent.include(attacked.loss);
        extent.right = std::max(x * 1.05, 1e-6);
        points_.push_back(
            {x,
             tr("Eps %1\nLoss %2\n%3 %4, with noise %5")
                 .arg(toQt(formatEps(eps, run.job.spec.attack.norm)), toQt(formatNumber(attacked.loss)), metric.name(),
                      QString::number(metric.of(attacked), 'f', 2), QString::number(metric.of(noisy), 'f', 2))});
    };
    add(0, clean, clean);
    for (const CurvePoint &point : run.curve()) {
        if (point.attacked.frames() > 0)
            add(point.eps, predictionOf(point.attacked), predictionOf(point.noise));
    }
    canvas().xAxis->setTicker(QSharedPointer<QCPAxisTicker>::create());
    canvas().xAxis->ticker()->setTickCount(4);
    canvas().xAxis->setLabel(joinedParts({epsLabel(isInLevels), splitLabel(run.job.spec)}, "; "));
    redraw(extent, tr("Over %1").arg(toQt(framesText(std::lround(run.curve().front().attacked.frames())))),
           {{tr("Final loss"), colours::Attack, Legend::Mark::Line},
            {metric.name(), colours::Memory, Legend::Mark::Dashes},
            {tr("With noise"), colours::Memory, Legend::Mark::Dots}});
}

void SeriesPlot::addBasis(const Run &run, const std::vector<PaperRow> &rows) {
    if (rows.empty() || canvas().graphCount() < 2)
        return;
    const PaperRow &first = rows.front();
    QCPGraph *scores = canvas().graph(1);
    auto *bars = new QCPErrorBars(scores->keyAxis(), scores->valueAxis());
    bars->setDataPlottable(scores);
    bars->setPen({colours::Memory, 1});
    // The curve of those two is another number than their figure.
    const bool hasBars = !first.units.empty() && *first.figure != figure::Loss && *first.figure != figure::BoxesLost;
    const auto add = [&](const Estimate &of) {
        if (hasBars)
            bars->addData(of.hasInterval() ? of.value - of.low : 0, of.hasInterval() ? of.high - of.value : 0);
    };
    add(first.clean);
    for (const PaperRow &row : rows) {
        if (!row.isTransfer && row.figureName == first.figureName)
            add(row.attacked);
    }
    const QString threat =
        toQt(first.threat).replace(toQt(amountLabel(run.job.spec.atPoint(0).attack)), tr("ε as plotted"));
    const QString interval =
        hasBars ? tr("Bars are 95% bootstrap intervals over %1").arg(toQt(first.units)) : QString();
    const QString basis = joinedParts({toQt(first.model) + ": " + threat, tr("Split: %1").arg(toQt(first.split)),
                                       toQt(first.samples), interval},
                                      ". ") +
                          ". " + toQt(first.note);
    auto *caption = new QCPTextElement(&canvas(), basis, font());
    caption->setTextFlags(Qt::AlignLeft | Qt::TextWordWrap);
    caption->setMargins({8, 2, 8, 2});
    caption->setMinimumSize(1, fontMetrics().boundingRect(0, 0, 600, 0, Qt::TextWordWrap, basis).height());
    canvas().plotLayout()->addElement(canvas().plotLayout()->rowCount(), 0, caption);
}

Plot::Hover SeriesPlot::hoverAt(double x) const {
    return points_.empty() ? Hover()
                           : std::ranges::min(points_, {}, [&](const Hover &point) { return std::abs(point.x - x); });
}

} // namespace blindspot
