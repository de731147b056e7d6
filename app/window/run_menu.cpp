#include "window/run_menu.h"

#include "jobs/options/data_set_jobs.h"
#include "jobs/options/evaluations.h"
#include "jobs/wording/evaluation_text.h"
#include "widgets/common/actions.h"
#include "widgets/common/icons.h"
#include "widgets/common/path_dialog.h"
#include "widgets/panels/data_set_dialog.h"
#include "widgets/panels/label_dialog.h"
#include "widgets/panels/launch_panel.h"
#include "widgets/panels/series_dialog.h"

#include <QInputDialog>

namespace blindspot {

RunMenu::RunMenu(JobQueue &queue, BackgroundRequests &requests, SelectionDocument &selection, OpenInputs &open,
                 RunViewer &viewer, Launcher &launcher, RunEdits &edits, QWidget *window)
    : QMenu(tr("&Run"), window), queue_(queue), requests_(requests), selection_(selection), open_(open),
      viewer_(viewer), launcher_(launcher), edits_(edits) {
    run_ = addCommand(*this, "run", tr("&Run the attack"), {Qt::CTRL | Qt::Key_R}, [&] { launcher.startAttack(); });
    gradient_ = addCommand(*this, "gradient", tr("Take the &gradient"), {Qt::CTRL | Qt::Key_G},
                           [&] { launcher.startGradient(); });
    series_ =
        addCommand(*this, "series", tr("&Series…"), {Qt::CTRL | Qt::SHIFT | Qt::Key_R}, [this] { askForSeries(); });
    dataSet_ = addCommand(*this, "dataSet", tr("The &whole data set…"), {Qt::CTRL | Qt::SHIFT | Qt::Key_W},
                          [this] { askForDataSet(); });
    evaluate_ = addCommand(*this, "evaluate", tr("&Evaluate…"), {}, [this] {
        launcher_.chooseWorstCase();
        askForDataSet();
    });
    transfer_ = addCommand(*this, "transfer", tr("Attack, and &transfer to…"), {}, [this] { askForTransfer(); });
    patch = addCommand(*this, "placePatch", tr("A p&hysical patch…"), {}, [] {});
    overlay_ = addCommand(*this, "applyOverlay", tr("Apply an over&lay…"), {}, [this] { askForOverlay(); });
    check_ = addCommand(*this, "checkModel", tr("Chec&k the model"), {}, [&] { open_.checkModel(); });
    addSeparator();
    pause = addSwitch(*this, "pause", tr("&Pause"), {Qt::CTRL | Qt::Key_P}, [&](bool isOn) { queue_.setPaused(isOn); });
    cancel = addCommand(*this, "cancel", tr("&Cancel"), {Qt::Key_Escape}, [this] { cancelRun(); });
    cancelAll_ = addCommand(*this, "cancelAll", tr("Cancel &all"), {Qt::SHIFT | Qt::Key_Escape}, [this] {
        if (!isRepeatedPress())
            queue_.cancelAll();
    });
    cancelShown = new QAction(tr("Cancel this run"), this);
    cancelShown->setObjectName("cancelShown");
    connect(cancelShown, &QAction::triggered, this, &RunMenu::cancelRun);
    cancel->setAutoRepeat(false);
    cancelAll_->setAutoRepeat(false);
    connect(&launcher, &Launcher::started, this, [this] { repeatsEnd_ = {}; });
    addSeparator();
    resume = addCommand(*this, "resume", tr("Resume where it st&opped"), {Qt::CTRL | Qt::SHIFT | Qt::Key_P},
                        [&] { launcher_.resume(viewer_.shown()->id); });
    more = addCommand(*this, "continue", tr("Continue for &more steps…"), {Qt::CTRL | Qt::Key_M},
                      [this] { askForMoreSteps(); });
    duplicate = addCommand(*this, "duplicate", tr("&Duplicate and edit"), {Qt::CTRL | Qt::Key_D},
                           [&] { launcher.duplicate(viewer_.shown()->id); });
    rename = addCommand(*this, "rename", tr("&Name and notes…"), {Qt::Key_F2}, [this] { askForLabel(); });
    remove =
        addCommand(*this, "remove", tr("Remove from the pro&ject"), {}, [&] { edits_.remove({viewer_.shown()->id}); });
    addAction(edits.history().createUndoAction(this, tr("&Undo")));
    explain(*resume, tr("Takes the steps that are left. On the CPU it ends as an unbroken run would, bit for bit."));
    explain(*run_, tr("If another is running, it waits its turn."));
    explain(*gradient_,
            tr("Shows where the model is sensitive, without attacking: in all of each view that has selected pixels."));
    explain(*evaluate_, tr("The worst case over all the attacks that suit the model, on every frame."));
    explain(*transfer_, tr("Attacks this frame, and scores the result on another model too."));
    explain(*series_, tr("Attacks at several eps, or each camera in turn, and plots the results."));
    explain(*pause, tr("Holds the run where it is, with its memory, and those that wait."));
    explain(*cancel, tr("Stops the run, and the rest of its series. The steps so far are kept."));
    explain(*duplicate, tr("Takes the shown run's selection and settings for the next run."));
    for (const auto &[action, glyph] :
         {std::pair(cancel, glyph::Stop), std::pair(more, glyph::More), std::pair(duplicate, glyph::Copy),
          std::pair(remove, glyph::Remove), std::pair(pause, glyph::Pause), std::pair(resume, glyph::Play)})
        action->setIcon(iconOf(glyph));
    connect(pause, &QAction::toggled, this, [this](bool isPaused) {
        pause->setIcon(iconOf(isPaused ? glyph::Play : glyph::Pause));
        pause->setIconText(isPaused ? tr("Resume") : tr("Pause"));
    });

    panel = new LaunchPanel(*gradient_, *series_, *run_);
    connect(&viewer_, &RunViewer::changed, this, &RunMenu::updateActions);
    connect(&selection_, &SelectionDocument::changed, this, &RunMenu::updateActions);
    connect(&open_, &OpenInputs::sceneFound, this, &RunMenu::updateActions);
    connect(&requests_, &BackgroundRequests::costChanged, this, &RunMenu::showCost);
    connect(&queue_, &JobQueue::listChanged, this, &RunMenu::showCost);
    updateActions();
}

void RunMenu::updateActions() {
    const ListedRun *shown = viewer_.shown();
    const bool isReady = open_.hasInputs() && !open_.isOpening();
    for (QAction *ofModel : {gradient_, check_})
        ofModel->setEnabled(isReady);
    for (QAction *attack : {run_, series_, overlay_})
        attack->setEnabled(isReady && selection_.share() > 0);
    for (QAction *readsScene : {dataSet_, evaluate_, transfer_, patch})
        readsScene->setEnabled(run_->isEnabled() && open_.inputs().frameCount() > 0);
    for (QAction *stop : {pause, cancelAll_})
        stop->setEnabled(queue_.hasRunsToDo());
    cancel->setEnabled(queue_.hasRunsToDo() || viewer_.playback().current() != nullptr);
    resume->setEnabled(shown != nullptr && shown->canResume());
    rename->setEnabled(shown != nullptr);
    pause->setChecked(queue_.isPaused());
    cancelShown->setEnabled(shown != nullptr && shown->state != RunState::Ended);
    more->setEnabled(shown != nullptr && shown->canContinue());
    duplicate->setEnabled(shown != nullptr);
    remove->setEnabled(shown != nullptr && !queue_.isAtWorker(shown->id));
}

void RunMenu::showCost() {
    if (const CostEstimate *cost = requests_.cost())
        panel->showCost(*cost, launcher_.costedSpec());
    else if (!requests_.isEstimating())
        panel->showNoCost(launcher_.obstacle());
    else if (queue_.hasRunsToDo())
        panel->showNoCost(tr("What this will cost is worked out once the worker is free."));
    else
        panel->showNoCost(tr("Working out what this will cost…"));
}

/// A second Cancel kills the worker, or hits the next run, so a double click must not count as two.
bool RunMenu::isRepeatedPress() {
    if (!repeatsEnd_.hasExpired())
        return true;
    repeatsEnd_.setRemainingTime(std::chrono::seconds(1));
    return false;
}

/// The shown run if that has not ended, and otherwise the oldest at a worker.
void RunMenu::cancelRun() {
    if (viewer_.playback().current() != nullptr) {
        viewer_.playback().stop();
        return;
    }
    const ListedRun *shown = viewer_.shown();
    if (shown != nullptr && shown->state == RunState::Waiting) {
        queue_.cancel(shown->id);
        return;
    }
    if (isRepeatedPress())
        return;
    if (const ListedRun *current = shown != nullptr && queue_.isAtWorker(shown->id) ? shown : queue_.current()) {
        const RunId series = current->replay ? 0 : current->run.label.series;
        // Those that wait go first, or they would take the workers that come free.
        for (const RunState state : {RunState::Waiting, RunState::Running, RunState::Paused}) {
            for (const auto &[id, listed] : queue_.runs()) {
                if (series != 0 && listed.run.label.series == series && listed.state == state && &listed != current)
                    queue_.cancel(id);
            }
        }
        queue_.cancel(current->id);
    } else {
        queue_.cancelAll(); // They are all held by a pause.
    }
}

void RunMenu::askForSeries() {
    const std::optional<Job> job = launcher_.attackJob();
    if (!job)
        return;
    auto *dialog = new SeriesDialog(*job, parentWidget());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QDialog::accepted, this, [this, dialog] { launcher_.startSeries(dialog->jobs()); });
    dialog->open();
}

void RunMenu::askForDataSet() {
    const std::optional<Job> job = launcher_.attackJob();
    if (!job)
        return;
    auto *dialog = new DataSetDialog(*job, open_.inputs().scene, parentWidget());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QDialog::accepted, this, [this, dialog] { launcher_.startWhenMade(dialog->makeJob()); });
    const auto showCost = [this, dialog] {
        const CostEstimate *cost = requests_.cost();
        dialog->setWorstCaseSeconds(cost != nullptr && cost->breakdown ? worstCaseCost(*cost->breakdown).seconds : 0);
    };
    connect(&requests_, &BackgroundRequests::costChanged, dialog, showCost);
    showCost();
    dialog->open();
}

void RunMenu::askForOverlay() {
    const std::optional<Job> job = launcher_.attackJob();
    if (!job)
        return;
    QFileDialog *dialog =
        pathDialog(parentWidget(), tr("Apply an overlay"), [this, job = *job](const std::string &path) {
            launcher_.startWhenMade([job, path] { return overlayJob(job, path); });
        });
    dialog->setFileMode(QFileDialog::ExistingFile);
    dialog->setNameFilter(tr("NumPy arrays (*.npy);;All files (*)"));
    dialog->open();
}

void RunMenu::askForTransfer() {
    const std::optional<Job> job = launcher_.attackJob();
    if (!job)
        return;
    QFileDialog *dialog =
        pathDialog(parentWidget(), tr("Transfer to a model"), [this, job = *job](const std::string &path) {
            launcher_.startWhenMade([job, path] { return withTransfers(job, {path}); });
        });
    dialog->setFileMode(QFileDialog::ExistingFile);
    dialog->setNameFilter(tr("Models (*.pt2 *.pt);;All files (*)"));
    dialog->open();
}

void RunMenu::askForLabel() {
    const ListedRun &shown = *viewer_.shown();
    auto *dialog = new LabelDialog(shown.id, shown.run.label, parentWidget());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QDialog::accepted, this,
            [this, dialog, id = shown.id] { edits_.relabel(id, dialog->name(), dialog->notes()); });
    dialog->open();
}

void RunMenu::askForMoreSteps() {
    const ListedRun &shown = *viewer_.shown();
    auto *dialog = new QInputDialog(parentWidget());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(tr("Continue run %1").arg(shown.id));
    dialog->setLabelText(tr("How many more &steps, from its result?"));
    dialog->setIntRange(1, 1000000);
    dialog->setIntValue(shown.run.job.spec.attack.steps);
    connect(dialog, &QInputDialog::intValueSelected, this,
            [this, id = shown.id](int steps) { launcher_.continueRun(id, steps); });
    dialog->open();
}

} // namespace blindspot
