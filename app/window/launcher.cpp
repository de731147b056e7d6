#include "window/launcher.h"

#include "core/errors.h"
#include "core/model_name.h"
#include "core/strongest_pixels.h"
#include "core/text.h"
#include "jobs/options/evaluations.h"
#include "jobs/options/restart.h"
#include "widgets/common/banner.h"
#include "widgets/common/labels.h"
#include "widgets/panels/attack_panel.h"
#include "window/connecting.h"

#include <QFileInfo>

#include <ranges>

namespace blindspot {

Launcher::Launcher(JobQueue &queue, BackgroundRequests &requests, ProjectDocument &project,
                   SelectionDocument &selection, OpenInputs &open, RunViewer &viewer, ProjectOpener &opener,
                   Background &background, AttackPanel &settings, Banner &banner)
    : queue_(queue), requests_(requests), project_(project), selection_(selection), open_(open), viewer_(viewer),
      opener_(opener), background_(background), settings_(settings), banner_(banner) {
    connect(&open_, &OpenInputs::inputsChanged, this, &Launcher::updateCost);
    connect(&selection_, &SelectionDocument::changed, this, &Launcher::updateCost);
    connect(&settings, &AttackPanel::changed, this, &Launcher::updateCost);
    connect(&queue_, &JobQueue::turnEnded, this, [this](RunId id, const Ended &ended) {
        if (!ended.message.empty())
            offerRemedy(id, ended);
    });
    connect(&opener_, &ProjectOpener::projectOpened, this, [this] {
        wanted_ = {};
        // A project opens without its model, which is loaded only once the user sets up another run.
        obstacle_ = tr("Change the selection or a setting to see what a run will cost.");
        requests_.estimate({});
    });
    connect(&opener_, &ProjectOpener::projectClosed, this, [this] { wanted_ = {}; });
    connect(&queue_, &JobQueue::runAdvanced, this, [this](RunId id, const Event &event) {
        if (id == wanted_.gradient && std::holds_alternative<Result>(event))
            selectFrom(queue_.find(id)->run, wanted_.share);
    });
}

void Launcher::updateCost() {
    // From here on the cost speaks for other settings than were refused. The list of runs keeps the refusal.
    if (const QString refusal = std::exchange(budgetRefusal_, {}); !refusal.isEmpty() && banner_.text() == refusal)
        banner_.dismiss();
    Job job = open_.inputs().job;
    job.spec.task = task::Attack{};
    job.spec.selection = selection_.selection();
    obstacle_ = job.spec.selection.empty() ? tr("Select some pixels to attack.") : QString();
    if (settings_.isLookingForDevice())
        obstacle_ = tr("Looking for a GPU…");
    if (!open_.hasInputs())
        obstacle_ = tr("Open a model and a scene to begin.");
    try {
        settings_.readSettings(job.spec);
    } catch (const BadInput &error) {
        obstacle_ = QString::fromUtf8(error.what());
    }
    costedSpec_ = job.spec;
    requests_.estimate(obstacle_.isEmpty() ? std::optional(job) : std::nullopt);
}

std::optional<Job> Launcher::jobOn(Selection selection, Task task) {
    if (settings_.isLookingForDevice()) {
        banner_.showProblem(tr("The devices are still being listed; wait a moment, or name one."));
        return {};
    }
    Job job = open_.inputs().job;
    job.spec.task = std::move(task);
    job.spec.selection = std::move(selection);
    job.spec.aim = selection_.state().aim;
    try {
        settings_.readSettings(job.spec);
        if (!job.spec.isGradient())
            requireSuitable(job);
    } catch (const BadInput &error) {
        banner_.showProblem(QString::fromUtf8(error.what()), {tr("Edit it"), [this] { editSettings(); }});
        return {};
    }
    if (job.spec.isGradient())
        job.spec.attack = {.seed = job.spec.attack.seed};
    return job;
}

void Launcher::editSettings() {
    Q_EMIT settingsWanted();
    settings_.edit();
}

void Launcher::chooseWorstCase() { settings_.chooseWorstCase(); }

std::optional<Job> Launcher::attackJob() { return jobOn(selection_.selection(), task::Attack{}); }

void Launcher::prepareToStart(const JobSpec &spec) {
    banner_.dismiss();
    viewer_.playback().stop();
    viewer_.followNewRuns();
    if (spec.isGradient()) // It takes whole views, and is there to be selected on.
        viewer_.drawnSelection().chooseNext();
    else if (spec.object || spec.search) // It may have other pixels than those that are selected.
        viewer_.drawnSelection().chooseRun();
    else
        viewer_.drawnSelection().awaitRun();
    Q_EMIT started(spec);
}

RunId Launcher::start(Job job) {
    prepareToStart(job.spec);
    return queue_.add(std::move(job));
}

void Launcher::startAttack() {
    if (std::optional<Job> job = attackJob())
        start(std::move(*job));
}

void Launcher::startSeries(const std::vector<SeriesJob> &jobs) {
    prepareToStart({task::Attack{}});
    queue_.addSeries(jobs);
    Q_EMIT seriesStarted();
}

void Launcher::startWhenMade(const std::function<Job()> &makeJob) {
    background_.run(makeJob, [this](const Job &job) {
        start(job);
        if (job.spec.isOnDataSet())
            Q_EMIT dataSetStarted();
        if (job.spec.is<task::Sweep>())
            Q_EMIT seriesStarted();
    });
}

void Launcher::startGradient() {
    const Selection touched = selection_.touchedViews();
    if (auto job = jobOn(touched.empty() ? Selection{open_.inputs().job.frame.cameras} : touched, task::Gradient{}))
        start(std::move(*job));
}

void Launcher::continueRun(RunId id, int steps) {
    prepareToStart({task::Attack{}});
    queue_.continueRun(id, steps);
}

void Launcher::resume(RunId id) {
    viewer_.playback().stop();
    viewer_.followNewRuns();
    banner_.dismiss();
    if (const ListedRun *listed = queue_.find(id); listed == nullptr || !mustRestart(listed->run)) {
        queue_.resume(id);
        return;
    }
    project_.withArrays(id, [this, id] {
        if (const ListedRun *listed = queue_.find(id))
            background_.run([old = listed->run] { return restarted(old); },
                            [this, id](const Run &anew) { queue_.restart(id, anew); });
    });
}

void Launcher::duplicate(RunId id) {
    const ListedRun *listed = queue_.find(id);
    if (listed == nullptr)
        return;
    viewer_.show(id);
    settings_.showSettings(listed->run.job.spec);
    selection_.load(listed->run.job);
    editSettings();
}

/// The shown run, or else the newest, that has the gradient of all views for the next run's aim and loss.
const Run *Launcher::knownGradient() const {
    const ListedRun *shown = viewer_.shown();
    const auto serves = [&](const ListedRun &listed) {
        const Run &run = listed.run;
        const JobSpec &spec = run.job.spec;
        return spec.isGradient() && run.result && !run.result->values.empty() && open_.isOnOpenFrame(run) &&
               (!spec.isOnDataSet() || &listed == shown) &&
               spec.selection.views.size() == run.job.frame.cameras.size() && spec.aim == selection_.state().aim &&
               !spec.object && spec.loss == costedSpec_.loss;
    };
    if (shown != nullptr && serves(*shown))
        return &shown->run;
    for (const auto &[id, listed] : queue_.runs() | std::views::reverse) {
        if (serves(listed))
            return &listed.run;
    }
    return nullptr;
}

void Launcher::selectStrongest(double share) {
    if (const Run *known = knownGradient())
        selectFrom(*known, share);
    else if (auto job = jobOn({open_.inputs().job.frame.cameras}, task::Gradient{}))
        wanted_ = {start(std::move(*job)), share};
}

void Launcher::selectFrom(const Run &gradient, double share) {
    if (!gradient.result || !open_.isOnOpenFrame(gradient))
        return;
    const auto choose = [values = gradient.result->values, share] {
        const Array<uint8_t> masks = strongestShare(values, share);
        std::vector<Pieces> views(static_cast<size_t>(masks.shape().front()));
        for (size_t view = 0; view < views.size(); ++view)
            views[view] = {Piece::ofMask(masks.slice(view))};
        return views;
    };
    background_.run(choose, [this, shape = gradient.job.frame.pixels.shape()](const std::vector<Pieces> &views) {
        if (shape == open_.inputs().job.frame.pixels.shape()) // Or another rig has been opened since.
            selection_.changeViews(tr("select by gradient"), views);
    });
}

Banner::Remedy Launcher::remedyOnThisMachine(RunId id, const QString &label,
                                             const std::function<void(JobSpec &)> &change) {
    return {label, [this, id, change] {
                queue_.edit(id, [&](Run &run) { change(run.job.spec); });
                if (const ListedRun *listed = queue_.find(id); listed != nullptr && listed->canResume())
                    resume(id);
                else
                    banner_.showNotice(tr("That now holds for run %1. Give the command again.").arg(id));
            }};
}

/// Other models that are live are given again only on the command line.
Banner::Remedy Launcher::remedyOfGiving(RunId id, const JobSpec &spec) {
    if (std::ranges::any_of(spec.transfers, isLiveModel, &Transfer::model))
        return {};
    return {tr("Give the model…"), [this, id] { Q_EMIT modelWanted(id); }};
}

void Launcher::offerRemedy(RunId id, const Ended &ended) {
    const ListedRun &failed = *queue_.find(id);
    Job again = failed.run.job;
    if (failed.run.isAttackOnFrame())
        again.spec.task = task::Attack{};
    Banner::Remedy remedy{tr("Edit the settings"), [this] { editSettings(); }};
    const bool hasBegun =
        !failed.run.steps.empty() || (failed.run.ended && failed.run.ended->outcome == Outcome::Interrupted);
    const std::string host = again.spec.host;
    const bool hasModel = !host.empty() || QFileInfo::exists(toQt(modelFileOf(again.spec.model)));
    if (!host.empty() && !again.spec.isHostChosen) {
        remedy = connectingRemedy(open_, host, [this] { banner_.showNotice(tr("Give the command again.")); });
    } else if (!again.spec.ungivenModel().empty()) {
        remedy = remedyOfGiving(id, again.spec);
    } else if (hasBegun && ended.outcome == Outcome::BadInput && hasModel && again.spec.device != "cpu") {
        remedy = remedyOnThisMachine(id, tr("Use the CPU"), [](JobSpec &spec) { spec.device = "cpu"; });
    } else if (ended.outcome == Outcome::BadInput && host.empty() && (hasBegun || !hasModel)) {
        remedy = {tr("Locate the model…"), [this, id] { Q_EMIT modelWanted(id); }};
    } else if (hasBegun && ended.enoughBytes > 0) {
        remedy = remedyOnThisMachine(id, tr("Allow it %1").arg(toQt(formatBytes(ended.enoughBytes))),
                                     [enough = ended.enoughBytes](JobSpec &spec) { spec.budgetBytes = enough; });
    } else if (hasBegun) {
        remedy = failed.canResume() ? Banner::Remedy{tr("Resume"), [this, id] { resume(id); }} : Banner::Remedy{};
    } else if (ended.outcome == Outcome::Failed) {
        remedy = {tr("Run it again"), [this, again] { start(again); }};
    } else if (ended.outcome == Outcome::BadInput && failed.run.plan && again.spec.aim) {
        remedy = {tr("Clear the aim"), [this] { selection_.setAim({}); }};
    } else if (ended.enoughBytes > 0 && again.spec.budgetBytes) {
        again.spec.budgetBytes = ended.enoughBytes;
        remedy = {tr("Run it with %1").arg(toQt(formatBytes(ended.enoughBytes))), [this, again] {
                      settings_.showSettings(again.spec);
                      start(again);
                  }};
    }
    banner_.showProblem(tr("Run %1: %2").arg(id).arg(toQt(ended.message)), remedy);
    if (ended.outcome == Outcome::OverBudget && !hasBegun) {
        requests_.forgetEstimates(); // One may have found room that is no longer there.
        budgetRefusal_.clear();
        updateCost();
        budgetRefusal_ = banner_.text();
    }
}

} // namespace blindspot
