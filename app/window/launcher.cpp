#include "window/launcher.h"

#include "core/errors.h"
#include "core/text.h"
#include "widgets/common/banner.h"
#include "widgets/common/labels.h"
#include "widgets/panels/attack_panel.h"
#include "widgets/selection/strongest_pixels.h"
#include "window/connecting.h"

#include <QFileInfo>

#include <ranges>

namespace blindspot {

Launcher::Launcher(Workspace &workspace, AttackPanel &settings, Banner &banner)
    : workspace_(workspace), settings_(settings), banner_(banner) {
    connect(&workspace, &Workspace::inputsChanged, this, &Launcher::updateCost);
    connect(&workspace.selection(), &SelectionDocument::changed, this, &Launcher::updateCost);
    connect(&settings, &AttackPanel::changed, this, &Launcher::updateCost);
    connect(&workspace, &Workspace::runFailed, this, &Launcher::offerRemedy);
    connect(&workspace, &Workspace::projectOpened, this, [this] {
        wanted_ = {};
        // A project opens without its model, which is loaded only once the user sets up another run.
        obstacle_ = tr("Change the selection or a setting to see what a run will cost.");
        workspace_.errands().estimate({});
    });
    connect(&workspace, &Workspace::projectClosed, this, [this] { wanted_ = {}; });
    connect(&workspace.queue(), &JobQueue::runAdvanced, this, [this](RunId id, const Event &event) {
        if (id == wanted_.gradient && std::holds_alternative<Result>(event))
            selectFrom(workspace_.queue().find(id)->run, wanted_.share);
    });
}

void Launcher::updateCost() {
    // From here on the cost speaks for other settings than were refused. The list of runs keeps the refusal.
    if (const QString refusal = std::exchange(budgetRefusal_, {}); !refusal.isEmpty() && banner_.text() == refusal)
        banner_.dismiss();
    Job job = workspace_.inputs().job;
    job.spec.task = Task::Attack;
    job.spec.selection = workspace_.selection().touchedViews();
    obstacle_ = job.spec.selection.empty() ? tr("Select some pixels to attack.") : QString();
    if (settings_.isLookingForDevice())
        obstacle_ = tr("Looking for a GPU…");
    if (!workspace_.hasInputs())
        obstacle_ = tr("Open a model and a scene to begin.");
    try {
        settings_.readSettings(job.spec);
    } catch (const BadInput &error) {
        obstacle_ = QString::fromUtf8(error.what());
    }
    costedSpec_ = job.spec;
    workspace_.errands().estimate(obstacle_.isEmpty() ? std::optional(job) : std::nullopt);
}

std::optional<Job> Launcher::jobOn(Selection selection, Task task) {
    if (settings_.isLookingForDevice()) {
        banner_.showProblem(tr("The devices are still being listed; wait a moment, or name one."));
        return {};
    }
    Job job = workspace_.inputs().job;
    job.spec.task = task;
    job.spec.selection = std::move(selection);
    job.spec.aim = workspace_.selection().state().aim;
    try {
        settings_.readSettings(job.spec);
    } catch (const BadInput &error) {
        banner_.showProblem(QString::fromUtf8(error.what()), {tr("Edit it"), [this] { editSettings(); }});
        return {};
    }
    if (task == Task::Gradient)
        job.spec.attack = {.seed = job.spec.attack.seed};
    return job;
}

void Launcher::editSettings() {
    Q_EMIT settingsWanted();
    settings_.edit();
}

std::optional<Job> Launcher::attackJob() { return jobOn(workspace_.selection().selection(), Task::Attack); }

void Launcher::prepareToStart(Task task) {
    banner_.dismiss();
    workspace_.playback().stop();
    workspace_.followNewRuns();
    if (task == Task::Gradient) // It takes whole views, and is there to be selected on.
        workspace_.drawnSelection().chooseNext();
    else
        workspace_.drawnSelection().awaitRun();
    Q_EMIT started(task);
}

RunId Launcher::start(Job job) {
    prepareToStart(job.spec.task);
    return workspace_.queue().add(std::move(job));
}

void Launcher::startAttack() {
    if (std::optional<Job> job = attackJob())
        start(std::move(*job));
}

void Launcher::startSweep(const std::vector<SweepJob> &jobs) {
    prepareToStart(Task::Attack);
    workspace_.queue().addSweep(jobs);
    Q_EMIT sweepStarted();
}

void Launcher::startWhenMade(const std::function<Job()> &makeJob) {
    workspace_.background().run(makeJob, [this](const Job &job) {
        start(job);
        if (job.spec.dataSet)
            Q_EMIT dataSetStarted();
        if (job.spec.task == Task::Sweep)
            Q_EMIT sweepStarted();
    });
}

void Launcher::startGradient() {
    const Selection touched = workspace_.selection().touchedViews();
    if (auto job = jobOn(touched.empty() ? Selection{workspace_.inputs().job.frame.cameras} : touched, Task::Gradient))
        start(std::move(*job));
}

void Launcher::continueRun(RunId id, int steps) {
    prepareToStart(Task::Attack);
    workspace_.queue().continueRun(id, steps);
}

void Launcher::duplicate(RunId id) {
    const ListedRun *listed = workspace_.queue().find(id);
    if (listed == nullptr)
        return;
    workspace_.show(id);
    settings_.showSettings(listed->run.job.spec);
    workspace_.selection().load(listed->run.job);
    editSettings();
}

/// The shown run, or else the newest, that has the gradient of all views for the next run's aim and loss.
const Run *Launcher::knownGradient() const {
    const ListedRun *shown = workspace_.shown();
    const auto serves = [&](const ListedRun &listed) {
        const Run &run = listed.run;
        const JobSpec &spec = run.job.spec;
        return spec.task == Task::Gradient && run.result && !run.result->values.empty() &&
               workspace_.isOnOpenFrame(run) && (!spec.dataSet || &listed == shown) &&
               spec.selection.views.size() == run.job.frame.cameras.size() &&
               spec.aim == workspace_.selection().state().aim && spec.loss == costedSpec_.loss;
    };
    if (shown != nullptr && serves(*shown))
        return &shown->run;
    for (const auto &[id, listed] : workspace_.queue().runs() | std::views::reverse) {
        if (serves(listed))
            return &listed.run;
    }
    return nullptr;
}

void Launcher::selectStrongest(double share) {
    if (const Run *known = knownGradient())
        selectFrom(*known, share);
    else if (auto job = jobOn({workspace_.inputs().job.frame.cameras}, Task::Gradient))
        wanted_ = {start(std::move(*job)), share};
}

void Launcher::selectFrom(const Run &gradient, double share) {
    if (!gradient.result || !workspace_.isOnOpenFrame(gradient))
        return;
    const auto choose = [values = gradient.result->values, share] {
        const Array<uint8_t> masks = strongestPixels(values, share);
        std::vector<Pieces> views(static_cast<size_t>(masks.shape().front()));
        for (size_t view = 0; view < views.size(); ++view)
            views[view] = {Piece::ofMask(masks.slice(view))};
        return views;
    };
    workspace_.background().run(
        choose, [this, shape = gradient.job.frame.pixels.shape()](const std::vector<Pieces> &views) {
            if (shape == workspace_.inputs().job.frame.pixels.shape()) // Or another rig has been opened since.
                workspace_.selection().changeViews(tr("select by gradient"), views);
        });
}

Banner::Remedy Launcher::remedyOnThisMachine(RunId id, const QString &label,
                                             const std::function<void(JobSpec &)> &change) {
    return {label, [this, id, change] {
                workspace_.queue().edit(id, [&](Run &run) { change(run.job.spec); });
                if (const ListedRun *listed = workspace_.queue().find(id); listed != nullptr && listed->canResume())
                    workspace_.resume(id);
                else
                    banner_.showNotice(tr("That now holds for run %1. Give the command again.").arg(id));
            }};
}

void Launcher::offerRemedy(RunId id, const Ended &ended) {
    const ListedRun &failed = *workspace_.queue().find(id);
    Job again = failed.run.job;
    again.spec.continuations.clear();
    Banner::Remedy remedy{tr("Edit the settings"), [this] { editSettings(); }};
    const bool hasBegun =
        !failed.run.steps.empty() || (failed.run.ended && failed.run.ended->outcome == Outcome::Interrupted);
    const std::string host = again.spec.host;
    const bool hasModel = !host.empty() || QFileInfo::exists(toQt(again.spec.model));
    if (!host.empty() && !again.spec.isHostChosen) {
        remedy = connectingRemedy(workspace_, host, [this] { banner_.showNotice(tr("Give the command again.")); });
    } else if (hasBegun && ended.outcome == Outcome::BadInput && hasModel && again.spec.device != "cpu") {
        remedy = remedyOnThisMachine(id, tr("Use the CPU"), [](JobSpec &spec) { spec.device = "cpu"; });
    } else if (ended.outcome == Outcome::BadInput && host.empty() && (hasBegun || !hasModel)) {
        remedy = {tr("Locate the model…"), [this, id] { Q_EMIT modelWanted(id); }};
    } else if (hasBegun && ended.enoughBytes > 0) {
        remedy = remedyOnThisMachine(id, tr("Allow it %1").arg(toQt(formatBytes(ended.enoughBytes))),
                                     [enough = ended.enoughBytes](JobSpec &spec) { spec.budgetBytes = enough; });
    } else if (hasBegun) {
        remedy =
            failed.canResume() ? Banner::Remedy{tr("Resume"), [this, id] { workspace_.resume(id); }} : Banner::Remedy{};
    } else if (ended.outcome == Outcome::Failed) {
        remedy = {tr("Run it again"), [this, again] { start(again); }};
    } else if (ended.outcome == Outcome::BadInput && failed.run.plan && again.spec.aim) {
        remedy = {tr("Clear the aim"), [this] { workspace_.selection().setAim({}); }};
    } else if (ended.enoughBytes > 0 && again.spec.budgetBytes) {
        again.spec.budgetBytes = ended.enoughBytes;
        remedy = {tr("Run it with %1").arg(toQt(formatBytes(ended.enoughBytes))), [this, again] {
                      settings_.showSettings(again.spec);
                      start(again);
                  }};
    }
    banner_.showProblem(tr("Run %1: %2").arg(id).arg(toQt(ended.message)), remedy);
    if (ended.outcome == Outcome::OverBudget && !hasBegun) {
        workspace_.errands().forgetEstimates(); // One may have found room that is no longer there.
        budgetRefusal_.clear();
        updateCost();
        budgetRefusal_ = banner_.text();
    }
}

} // namespace blindspot
