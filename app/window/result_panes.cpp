#include "window/result_panes.h"

#include "jobs/options/settings.h"
#include "jobs/wording/aftermath.h"
#include "widgets/common/captioned.h"
#include "widgets/common/labels.h"
#include "widgets/plots/loss_plot.h"
#include "widgets/plots/memory_plot.h"
#include "widgets/plots/plan_chart.h"
#include "widgets/plots/search_plot.h"
#include "widgets/plots/series_plot.h"
#include "widgets/prediction/class_metrics.h"
#include "widgets/prediction/class_table.h"
#include "widgets/prediction/figure_panel.h"
#include "widgets/prediction/prediction_panel.h"
#include "widgets/views/layer.h"

namespace blindspot {
namespace {

/// A panel behind a tab is visible to Qt, and parked outside the window. Its visibleRegion() would not do, since that
/// leaves out what opaque children cover, which in a table can be all of it.
bool isInSight(const QWidget &pane) {
    const QWidget *window = pane.window();
    return pane.isVisible() && window->rect().intersects({pane.mapTo(window, QPoint()), pane.size()});
}

QStringList remarksOnFigures(const Run &run) {
    const Prediction clean =
        run.curve().empty() ? run.clean.value_or(Prediction()) : predictionOf(run.curve().back().clean);
    QStringList remarks;
    for (const std::string &head : run.headNames()) {
        if (const QString absent = absentClassesRemark(clean.ofHead(head)); !absent.isEmpty())
            remarks += absent + '.';
    }
    if (!run.curve().empty() && !run.curve().back().afterwards.empty())
        remarks += toQt(aftermathText(run.curve().back()));
    return remarks;
}

} // namespace

ResultPanes::ResultPanes(JobQueue &queue, BackgroundRequests &requests, ProjectDocument &project,
                         SelectionDocument &selection, OpenInputs &open, RunViewer &viewer, ResultPictures &pictures)
    : prediction(new PredictionPanel), loss(new LossPlot), series(new SeriesPlot), search(new SearchPlot),
      memory(new MemoryPlot), plan(new PlanChart), classTable(new ClassTable), figureTable(new FigurePanel),
      classes(new Captioned(classTable, "classesCaption")), figures(new Captioned(figureTable, "figuresCaption")),
      queue_(queue), requests_(requests), project_(project), selection_(selection), open_(open), viewer_(viewer),
      pictures_(pictures) {
    connect(&viewer_, &RunViewer::changed, this, [this] { refresh(); });
    connect(&requests_, &BackgroundRequests::costChanged, this, &ResultPanes::showPlan);
    connect(&selection_, &SelectionDocument::changed, this, [this] {
        showsNextPlan_ = true;
        showPlan();
    });
    connect(&viewer_.drawnSelection(), &DrawnSelection::changed, this, &ResultPanes::showPrediction);
    connect(&pictures, &ResultPictures::ready, this, &ResultPanes::showPrediction);
    // Another project numbers its runs from 1 again.
    connect(&project_, &ProjectDocument::aboutToForgetRuns, this, [this] { refresh(/*includesHidden=*/true); });
    connect(prediction, &PredictionPanel::aimed, &selection_, &SelectionDocument::setAim);
    connect(prediction, &PredictionPanel::headChosen, this, [this] { refresh(); });
    connect(series, &SeriesPlot::curveChosen, this, [this] { refresh(); });
    connect(loss, &LossPlot::stepClicked, &viewer_, &RunViewer::setStep);
}

std::vector<const ListedRun *> ResultPanes::otherRuns() const {
    std::vector<const ListedRun *> runs;
    for (const auto &[id, listed] : queue_.runs()) {
        if (id != viewer_.drawnId() && (viewer_.overlaid().contains(id) || &listed == viewer_.compared()))
            runs.push_back(&listed);
    }
    return runs;
}

/// Those of the shown run's series.
std::vector<const ListedRun *> ResultPanes::seriesRuns() const {
    const RunId chosen = viewer_.run().label.series;
    std::vector<const ListedRun *> runs;
    for (const auto &[id, listed] : queue_.runs()) {
        if (chosen != 0 && listed.run.label.series == chosen)
            runs.push_back(&listed);
    }
    return runs;
}

/// A data set's mAP ranks the boxes of all its frames, which takes too long to do at every redraw.
bool ResultPanes::hasNewFigures(const QWidget *pane, const NamedMoment &shown) {
    const Run &run = *shown.moment.run;
    QString state;
    for (const CurvePoint &point : run.job.spec.is<task::Sweep>() ? run.curve() : std::span<const CurvePoint>()) {
        state += shown.name + toQt(run.created + prediction->head()) + QString(" %1").arg(point.attacked.frames());
        for (const CurvePoint &later : point.afterwards)
            state += QString(" %1").arg(later.attacked.frames());
    }
    return std::exchange(shownCurves_[pane], state) != state || state.isEmpty();
}

void ResultPanes::showPrediction() {
    const NamedMoment shown = viewer_.namedMoment();
    prediction->showMoment(shown, viewer_.drawnSelection().aim(), pixelsUnderPrediction(shown.moment, pictures_));
}

void ResultPanes::showClasses(const NamedMoment &shown) {
    const Run &run = *shown.moment.run;
    if (hasNewFigures(classes, shown))
        classTable->showMoment(shown.moment, prediction->head());
    QString caption = shown.frameCaption();
    if (run.job.spec.is<task::Sweep>())
        caption = shown.dataSetCaption() +
                  (run.curve().size() > 1 ? ", " + toQt(atAmountText(run.job.spec.attack)) : QString());
    classes->setCaption(open_.hasInputs() ? caption : QString());
}

void ResultPanes::showFigures(const NamedMoment &shown) {
    const Run &run = *shown.moment.run;
    const std::optional<Run> ofStep = shown.moment.stepAsRun();
    if (hasNewFigures(figures, shown)) {
        figureTable->showRun(ofStep ? *ofStep : run);
        figureRemarks_ = remarksOnFigures(run);
    }
    QStringList lines{run.job.spec.isOnDataSet() ? shown.dataSetCaption() : shown.frameCaption()};
    lines += figureRemarks_;
    for (const Note &note : run.notes)
        lines += toQt(note.message);
    for (const Warning &warning : run.warnings) // The banner has them only as they come.
        lines += tr("Warning: %1").arg(toQt(warning.message));
    figures->setCaption(open_.hasInputs() ? lines.join('\n') : QString());
}

void ResultPanes::showLoss(const Moment &moment) const {
    std::vector<const ListedRun *> attacks = otherRuns();
    if (viewer_.drawn() != nullptr)
        attacks.insert(attacks.begin(), viewer_.drawn());
    std::erase_if(attacks,
                  [](const ListedRun *of) { return !of->run.isAttack() || (!of->run.clean && of->run.steps.empty()); });
    std::optional<int> stepsTaken;
    if (moment.stepIndex && moment.step() != nullptr) // A rebuilt step's prediction is from after its update.
        stepsTaken = moment.step()->index + (moment.rebuilt != nullptr ? 1 : 0);
    loss->showRuns(attacks, stepsTaken, /*isFirstShown=*/!attacks.empty() && attacks.front() == viewer_.drawn());
}

void ResultPanes::showPlan() {
    const ListedRun *shown = viewer_.shown();
    if (const RunId id = shown != nullptr ? shown->id : 0; std::exchange(lastShown_, id) != id)
        showsNextPlan_ = false;
    const CostEstimate *next = requests_.cost();
    const bool hasShownPlan = shown != nullptr && shown->run.breakdown;
    if (next != nullptr && next->breakdown && (showsNextPlan_ || !hasShownPlan))
        plan->showPlan(tr("Next run"), next->breakdown->modules);
    else if (shown != nullptr && shown->run.breakdown)
        plan->showPlan(tr("Run %1").arg(shown->id), shown->run.breakdown->modules);
    else
        plan->showPlan({}, {});
}

void ResultPanes::refresh(bool includesHidden) {
    const Run noRun;
    const auto isSeen = [&](const QWidget *pane) { return includesHidden || isInSight(*pane); };
    const NamedMoment shown = viewer_.namedMoment();
    const Moment &moment = shown.moment;
    showPrediction();
    if (isSeen(classes))
        showClasses(shown);
    if (isSeen(figures))
        showFigures(shown);
    if (isSeen(loss))
        showLoss(moment);
    if (isSeen(series) && moment.run->job.spec.is<task::Sweep>())
        series->showSweep(*moment.run);
    else if (isSeen(series))
        series->showSeries(seriesRuns());
    search->showRun(*moment.run);
    if (isSeen(memory)) // The clean prediction's own job has a budget that the user did not choose.
        memory->showRuns(viewer_.drawn() != nullptr ? *moment.run : noRun, otherRuns());
    showPlan();
}

} // namespace blindspot
