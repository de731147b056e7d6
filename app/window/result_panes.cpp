#include "window/result_panes.h"

#include "widgets/plots/loss_plot.h"
#include "widgets/plots/memory_plot.h"
#include "widgets/plots/plan_chart.h"
#include "widgets/plots/sweep_plot.h"
#include "widgets/prediction/class_table.h"
#include "widgets/prediction/figure_panel.h"
#include "widgets/prediction/prediction_panel.h"

namespace blindspot {

ResultPanes::ResultPanes(Workspace &workspace)
    : prediction(new PredictionPanel), classes(new ClassTable), loss(new LossPlot), sweep(new SweepPlot),
      memory(new MemoryPlot), plan(new PlanChart), figures(new FigurePanel), workspace_(workspace) {
    const SelectionDocument &selection = workspace.selection();
    connect(&workspace, &Workspace::changed, this, [this] { refresh(); });
    connect(&workspace.errands(), &Errands::costChanged, this, &ResultPanes::showPlan);
    connect(&selection, &SelectionDocument::changed, this, [this] {
        showsNextPlan_ = true;
        prediction->showMoment(workspace_.moment(), workspace_.selection().state().aim);
        showPlan();
    });
    // Another project numbers its runs from 1 again.
    connect(&workspace.project(), &ProjectDocument::aboutToForgetRuns, this,
            [this] { refresh(/*includesHidden=*/true); });
    connect(prediction, &PredictionPanel::aimed, &selection, &SelectionDocument::setAim);
    connect(loss, &LossPlot::stepClicked, &workspace, &Workspace::setStep);
}

std::vector<const ListedRun *> ResultPanes::otherRuns() const {
    std::vector<const ListedRun *> runs;
    for (const auto &[id, listed] : workspace_.queue().runs()) {
        if (&listed != workspace_.shown() && (workspace_.overlaid().contains(id) || &listed == workspace_.compared()))
            runs.push_back(&listed);
    }
    return runs;
}

/// Those of the shown run's sweep, or else of the newest.
std::vector<const ListedRun *> ResultPanes::sweptRuns() const {
    RunId chosen = 0;
    for (const auto &[id, listed] : workspace_.queue().runs())
        chosen = std::max(chosen, listed.run.label.sweep);
    if (workspace_.shown() != nullptr && workspace_.shown()->run.label.sweep != 0)
        chosen = workspace_.shown()->run.label.sweep;
    std::vector<const ListedRun *> runs;
    for (const auto &[id, listed] : workspace_.queue().runs()) {
        if (chosen != 0 && listed.run.label.sweep == chosen)
            runs.push_back(&listed);
    }
    return runs;
}

void ResultPanes::showPlan() {
    const ListedRun *shown = workspace_.shown();
    if (const RunId id = shown != nullptr ? shown->id : 0; std::exchange(lastShown_, id) != id)
        showsNextPlan_ = false;
    const CostEstimate *next = workspace_.errands().cost();
    const bool hasShownPlan = shown != nullptr && shown->run.breakdown;
    if (next != nullptr && next->breakdown && (showsNextPlan_ || !hasShownPlan))
        plan->showPlan(tr("Next run"), next->breakdown->modules);
    else if (shown != nullptr && shown->run.breakdown)
        plan->showPlan(tr("Run %1").arg(shown->id), shown->run.breakdown->modules);
    else if (!workspace_.errands().isEstimating())
        plan->showPlan({}, {});
}

void ResultPanes::refresh(bool includesHidden) {
    const auto isSeen = [&](const QWidget *pane) { return includesHidden || !pane->visibleRegion().isEmpty(); };
    const Moment moment = workspace_.moment();
    prediction->showMoment(moment, workspace_.selection().state().aim);
    if (isSeen(classes))
        classes->showMoment(moment);
    if (isSeen(loss)) {
        std::vector<const ListedRun *> attacks = otherRuns();
        if (workspace_.shown() != nullptr)
            attacks.insert(attacks.begin(), workspace_.drawn());
        std::erase_if(attacks, [](const ListedRun *of) {
            return !of->run.isAttack() || (!of->run.clean && of->run.steps.empty());
        });
        loss->showRuns(attacks, moment.stepIndex && moment.step() != nullptr ? std::optional(moment.step()->index)
                                                                             : std::nullopt);
    }
    if (isSeen(figures->viewport()))
        figures->showRun(*moment.run);
    if (isSeen(sweep) && moment.run->job.spec.task == Task::Sweep)
        sweep->showCurve(*moment.run);
    else if (isSeen(sweep))
        sweep->showSweep(sweptRuns());
    if (isSeen(memory))
        memory->showRuns(*moment.run, otherRuns());
    showPlan();
}

} // namespace blindspot
