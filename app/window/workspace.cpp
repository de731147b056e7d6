#include "window/workspace.h"

#include "core/text.h"
#include "project/newest_runs.h"
#include "widgets/common/labels.h"

#include <ranges>

namespace blindspot {

Workspace::Workspace() {
    redraw_.setSingleShot(true);
    redraw_.callOnTimeout(this, &Workspace::changed);
    connect(&queue_, &JobQueue::listChanged, this, &Workspace::changed);
    connect(&queue_, &JobQueue::runAdvanced, this, &Workspace::receiveForRun);
    connect(&errands_, &Errands::predictionAdvanced, this, &Workspace::receivePrediction);
    connect(&background_, &Background::failed, this, &Workspace::problem);
    connect(&reader_, &Background::failed, this, [this](const QString &message) {
        Q_EMIT inputsChanged(); // The frame box may have run ahead.
        Q_EMIT changed();
        Q_EMIT openingFailed(message);
    });
}

void Workspace::openInputs(const InputPaths &paths) {
    reader_.run([paths] { return loadInputs(paths); },
                [this, paths](const Inputs &inputs) {
                    errands_.forgetEstimates(); // The model's file may have changed.
                    // A busy worker cannot try the model, and with nothing open there is nothing to lose.
                    if (hasInputs() && !queue_.hasRunsToDo()) {
                        onTrial_ = {inputs, paths};
                        errands_.predict(predictionJob(inputs), /*isTrial=*/true);
                        Q_EMIT changed();
                    } else {
                        acceptInputs(inputs);
                        Q_EMIT inputsOpened(paths);
                    }
                });
    Q_EMIT changed();
}

void Workspace::openFrame(int frame) {
    const InputPaths paths{inputs_.job.spec.model, inputs_.job.spec.scene, frame};
    reader_.run([paths] { return loadInputs(paths); },
                [this](const Inputs &inputs) {
                    if (!reader_.isBusy()) // Or the user has already moved on.
                        acceptInputs(inputs);
                });
    Q_EMIT changed();
}

void Workspace::openProject(const std::string &path) {
    reader_.run([path] { return loadNewestRuns(path, 2 * GiB); },
                [this, path](const NewestRuns &newest) {
                    RunId last = 0;
                    for (const Run &stored : newest.runs) {
                        last = queue_.addEnded(stored);
                        noteSaved(last, stored.steps.size());
                    }
                    show(last);
                    Q_EMIT projectOpened(toQt(path));
                    QStringList cautions{toQt(newest.leftOut), toQt(run().ended.value_or(Ended{}).message)};
                    for (const Warning &given : run().warnings)
                        cautions += toQt(given.message);
                    cautions.removeAll(QString());
                    for (const QString &caution : cautions)
                        Q_EMIT warning(caution);
                });
    Q_EMIT changed();
}

Job Workspace::predictionJob(const Inputs &inputs) const {
    const JobSpec &spec = inputs.job.spec;
    return {{.model = spec.model, .scene = spec.scene, .frame = spec.frame, .card = spec.card, .device = provenDevice_},
            inputs.job.frame};
}

void Workspace::acceptInputs(const Inputs &inputs) {
    shown_ = 0;
    step_.reset();
    isFollowing_ = false;
    replaceInputs(inputs, {});
    errands_.predict(cleanRun_.job);
    Q_EMIT changed();
}

void Workspace::replaceInputs(const Inputs &inputs, const std::optional<Prediction> &clean) {
    const bool isOtherModel = inputs.job.spec.model != inputs_.job.spec.model;
    onTrial_.reset();
    cleanRun_ = {.job = predictionJob(inputs), .clean = clean};
    inputs_ = {cleanRun_.job, inputs.frameCount};
    if (clean)
        cleanRun_.ended = Ended{Outcome::Finished};
    if (isOtherModel) // An aim is a place in one model's output.
        selection_.setAim({});
    selection_.setRig(inputs_.job.frame);
    Q_EMIT inputsChanged();
}

bool Workspace::isOnOpenFrame(const Run &run) const {
    const Job &open = inputs_.job;
    // The paths are asked first, since telling that two copies of a frame are equal means reading both.
    return run.job.spec.model == open.spec.model && run.job.spec.scene == open.spec.scene &&
           run.job.spec.frame == open.spec.frame && run.job.frame == open.frame;
}

void Workspace::switchTo(RunId id) {
    const ListedRun *listed = queue_.find(id);
    if (id != shown_ && id == compared_)
        compared_ = shown_;
    shown_ = id;
    step_.reset();
    if (listed != nullptr && !isOnOpenFrame(listed->run))
        takeInputsOf(*listed);
    Q_EMIT changed();
}

void Workspace::takeInputsOf(const ListedRun &listed) {
    const JobSpec &spec = listed.run.job.spec;
    const auto isOpenScene = [this, spec] {
        return spec.model == inputs_.job.spec.model && spec.scene == inputs_.job.spec.scene;
    };
    errands_.predict({});
    replaceInputs({listed.run.job, isOpenScene() ? inputs_.frameCount : 0}, listed.run.clean);
    if (savedSteps_.contains(listed.id)) // Looking at a project loads no model.
        cleanRun_.ended = Ended{Outcome::Finished};
    else if (!cleanRun_.clean)
        errands_.predict(cleanRun_.job);
    if (inputs_.frameCount > 0)
        return;
    background_.run([spec] { return countFrames(spec); },
                    [this, isOpenScene](int count) {
                        if (isOpenScene()) {
                            inputs_.frameCount = count;
                            Q_EMIT frameCountChanged();
                        }
                    });
}

void Workspace::show(RunId id) {
    isFollowing_ = queue_.current() != nullptr && queue_.current()->id == id;
    switchTo(id);
}

void Workspace::setStep(std::optional<int> step) {
    step_ = step && *step < std::ssize(run().steps) ? step : std::nullopt;
    isFollowing_ = isFollowing_ && !step_;
    Q_EMIT changed();
}

const ListedRun *Workspace::gradientRun(bool mustCoverAllViews) const {
    const auto serves = [&](const ListedRun &listed) {
        const Job &job = listed.run.job;
        return job.spec.task == Task::Gradient && listed.run.result && isOnOpenFrame(listed.run) &&
               (!mustCoverAllViews || job.spec.selection.views.size() == job.frame.cameras.size());
    };
    if (shown() != nullptr && serves(*shown()))
        return shown();
    for (const auto &[id, listed] : queue_.runs() | std::views::reverse) {
        if (serves(listed))
            return &listed;
    }
    return nullptr;
}

const ListedRun *Workspace::compared() const {
    const ListedRun *listed = queue_.find(compared_);
    return listed != nullptr && shown() != nullptr && listed != shown() && isOnOpenFrame(listed->run) ? listed
                                                                                                      : nullptr;
}

void Workspace::compareWith(RunId id) {
    compared_ = id;
    Q_EMIT changed();
}

void Workspace::setOverlaid(RunId id, bool isOverlaid) {
    if (isOverlaid)
        overlaid_.insert(id);
    else
        overlaid_.erase(id);
    Q_EMIT changed();
}

std::vector<const ListedRun *> Workspace::unsavedRuns() const {
    std::vector<const ListedRun *> unsaved;
    for (const auto &[id, listed] : queue_.runs()) {
        const size_t saved = savedSteps_.contains(id) ? savedSteps_.at(id) : 0;
        if (listed.run.job.spec.task == Task::Attack && listed.run.steps.size() > saved)
            unsaved.push_back(&listed);
    }
    return unsaved;
}

void Workspace::receiveForRun(RunId id, const Event &event) {
    const Run &advanced = queue_.find(id)->run;
    if (const auto *plan = std::get_if<Planned>(&event)) {
        provenDevice_ = plan->device;
        if (isFollowing_ && isOnOpenFrame(advanced))
            switchTo(id);
    } else if (std::holds_alternative<CleanPass>(event) && !cleanRun_.clean && !onTrial_ && isOnOpenFrame(advanced)) {
        cleanRun_.clean = advanced.clean;
        cleanRun_.ended = Ended{Outcome::Finished};
        errands_.predict({});
    } else if (const auto *given = std::get_if<Warning>(&event)) {
        Q_EMIT warning(toQt(given->message));
    } else if (const auto *ended = std::get_if<Ended>(&event); ended != nullptr && !ended->message.empty()) {
        Q_EMIT runFailed(id, *ended);
    }
    redrawSoon(event);
}

void Workspace::receivePrediction(const Run &run, const Event &event) {
    if (onTrial_ && run.plan) {
        const Trial accepted = *onTrial_;
        shown_ = 0;
        step_.reset();
        replaceInputs(accepted.inputs, {});
        Q_EMIT inputsOpened(accepted.paths);
    }
    if (!onTrial_)
        cleanRun_ = run;
    for (const Warning &given : std::holds_alternative<Planned>(event) ? run.warnings : std::vector<Warning>())
        Q_EMIT warning(toQt(given.message));
    if (run.ended && !run.ended->message.empty()) {
        if (std::exchange(onTrial_, {}) && !cleanRun_.ended)
            errands_.predict(cleanRun_.job);
        Q_EMIT openingFailed(toQt(run.ended->message));
    }
    redrawSoon(event);
}

void Workspace::redrawSoon(const Event &event) {
    // Samples never stop coming, and drawing takes processor time from the worker.
    const int delay = std::holds_alternative<MemorySample>(event) ? 120 : 40;
    if (!redraw_.isActive() || redraw_.remainingTime() > delay)
        redraw_.start(delay);
}

} // namespace blindspot
