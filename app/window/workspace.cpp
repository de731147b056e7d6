#include "window/workspace.h"

#include "core/errors.h"
#include "core/text.h"
#include "jobs/frame_choice.h"
#include "jobs/run_text.h"
#include "widgets/common/labels.h"

#include <malloc.h>

namespace blindspot {
namespace {

/// None if the work is cancelled, which is no failure.
template <class Work> std::optional<std::invoke_result_t<Work>> unlessCancelled(const Work &work) {
    try {
        return work();
    } catch (const Cancelled &) {
        return {};
    }
}

/// Not by name, which frames of older projects lack.
bool giveTheSameResults(const Frame &one, const Frame &other) {
    const auto parts = [](const Frame &frame) {
        return std::tie(frame.cameras, frame.pixels, frame.labels, frame.calibration, frame.points, frame.pointLabels,
                        frame.voxelLabels, frame.viewClasses);
    };
    return parts(one) == parts(other);
}

/// Left alone, glibc raises these limits as pictures are freed, and each thread's heap then keeps a closed project's
/// memory.
void giveLargeBlocksBackWhenFreed() {
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, 8 << 20);
}

} // namespace

Workspace::Workspace(const std::filesystem::path &recoveryFolder) : project_(queue_, recoveryFolder) {
    giveLargeBlocksBackWhenFreed();
    redraw_.setSingleShot(true);
    redraw_.callOnTimeout(this, &Workspace::changed);
    connect(this, &Workspace::changed, this, [this] {
        drawnSelection_.setRun(shown() != nullptr ? shown_ : 0, shown() != nullptr ? &run().job : nullptr);
    });
    connect(&queue_, &JobQueue::listChanged, this, &Workspace::changed);
    connect(&queue_, &JobQueue::runAdvanced, this, &Workspace::receiveForRun);
    connect(&queue_, &JobQueue::replayAdvanced, this, [this] { redrawSoon(MemorySample{}); });
    connect(&queue_, &JobQueue::turnEnded, this, [this](RunId id, const Ended &ended) {
        if (!ended.message.empty())
            Q_EMIT runFailed(id, ended);
    });
    connect(&queue_, &JobQueue::replayEnded, this, [this](RunId id, const Replay &replay) {
        if (const std::optional<RebuiltStep> rebuilt = replay.rebuilt()) {
            rebuiltRun_ = id;
            rebuilt_ = *rebuilt;
            show(id);
            setStep(rebuilt->step.index);
        }
    });
    project_.runsInSight = [this] { return std::set{shown_, compared_, wanted_}; };
    connect(&project_, &ProjectDocument::opened, this, &Workspace::adoptProject);
    connect(&project_, &ProjectDocument::problem, this, &Workspace::problem);
    connect(&project_, &ProjectDocument::openingFailed, this, [this](const QString &message) {
        Q_EMIT changed();
        Q_EMIT openingFailed(message);
    });
    connect(&project_, &ProjectDocument::aboutToForgetRuns, this, &Workspace::forgetRuns);
    connect(&indexing_, &Indexing::changed, this, &Workspace::changed);
    connect(&playback_, &Playback::changed, this, &Workspace::changed);
    connect(&errands_, &Errands::predictionAdvanced, this, &Workspace::receivePrediction);
    connect(&queue_, &JobQueue::errandAdvanced, this, [this](const Run &errand, const Event &event) {
        if (errand.job.spec.task == Task::Plan && std::holds_alternative<Planned>(event))
            prove(errand.job.spec);
    });
    connect(&errands_, &Errands::checkEnded, this, &Workspace::receiveCheck);
    connect(&background_, &Background::failed, this, &Workspace::problem);
    connect(&reader_, &Background::failed, this, [this](const QString &message) {
        Q_EMIT inputsChanged(); // The frame box may have run ahead.
        Q_EMIT changed();
        Q_EMIT openingFailed(message);
    });
}

Workspace::~Workspace() {
    indexing_.disconnect();
    indexing_.cancel();
}

void Workspace::readInputs(const InputPaths &paths, InputOptions options,
                           const std::function<void(const Inputs &)> &then) {
    lastAskedFor_ = paths;
    options.progress = indexing_.watch();
    reader_.run([paths, options] { return unlessCancelled([&] { return loadInputs(paths, options); }); },
                [this, then](const std::optional<Inputs> &inputs) {
                    if (inputs)
                        then(*inputs);
                    Q_EMIT changed();
                });
    Q_EMIT changed();
}

void Workspace::warnOfFaults() {
    for (const std::string &fault : inputs_.faults())
        Q_EMIT warning(toQt(fault));
}

void Workspace::openInputs(const InputPaths &paths) {
    indexing_.cancel();
    readInputs(paths, {.skipsAbsentScenes = true}, [this, paths](const Inputs &inputs) {
        errands_.forgetEstimates(); // The model's file may have changed.
        // A busy worker cannot try the model, and with nothing open there is nothing to lose.
        if (hasInputs() && !queue_.hasRunsToDo()) {
            onTrial_ = {inputs, paths};
            errands_.predict(predictionJob(inputs), /*isTrial=*/true);
        } else {
            acceptInputs(inputs);
            announce(paths);
        }
    });
}

void Workspace::announce(const InputPaths &paths) {
    Q_EMIT inputsOpened(paths);
    isCheckAskedFor_ = false;
    errands_.check(predictionJob(inputs_));
    if (const std::vector<std::string> &notes = inputs_.scene->catalogue().notes; !notes.empty())
        Q_EMIT notice(toQt(joined(notes, " ")));
    warnOfFaults();
}

void Workspace::openFrame(int frame) {
    const JobSpec &spec = inputs_.job.spec;
    if (!spec.host.empty() && !spec.isHostChosen)
        return;
    readInputs({spec.model, spec.scene, frame, spec.host}, {.openScene = inputs_.scene}, [this](const Inputs &inputs) {
        if (reader_.isBusy()) // The user has already moved on.
            return;
        acceptInputs(inputs);
        warnOfFaults();
    });
}

void Workspace::openProject(const std::string &path) {
    indexing_.cancel();
    lastAskedFor_.reset();
    project_.open(path);
    Q_EMIT changed();
}

void Workspace::closeProject() {
    project_.close();
    Q_EMIT projectClosed();
}

void Workspace::forgetRuns() {
    shown_ = compared_ = wanted_ = lastOpened_ = rebuiltRun_ = 0;
    rebuilt_ = {};
    overlaid_.clear();
    drawnSelection_.setRun(0, nullptr);
    step_.reset();
    playback_.stop();
}

void Workspace::adoptProject(const OpenedProject &opened) {
    const ProjectState &state = opened.state;
    lastOpened_ = opened.lastId;
    const Run *newest = state.runs.empty() ? nullptr : &state.runs.rbegin()->second;
    if (newest != nullptr && (!state.setup || state.setup->spec.hasInputsOf(newest->job.spec)))
        show(state.runs.rbegin()->first);
    if (state.setup && !isOnOpenFrame({*state.setup}))
        takeInputsOf({*state.setup}, /*mayLoadModel=*/false);
    if (state.setup || newest != nullptr)
        Q_EMIT setupOpened(state.setup ? *state.setup : newest->job, !state.isSetupEdited);
    drawnSelection_.chooseRun();
    Q_EMIT changed();
    Q_EMIT projectOpened();
    for (const std::string &caution : opened.cautions)
        Q_EMIT warning(toQt(caution));
    if (const std::string failure = run().ended.value_or(Ended{}).message; !failure.empty())
        Q_EMIT runWarning(shown_, toQt(failure));
    for (const Warning &given : run().warnings)
        Q_EMIT runWarning(shown_, toQt(given.message));
}

Job Workspace::predictionJob(const Inputs &inputs) const {
    const JobSpec &spec = inputs.job.spec;
    return {{.model = spec.model,
             .scene = spec.scene,
             .frame = spec.frame,
             .card = spec.card,
             .device = spec.host == provenHost_ ? provenDevice_ : "cpu",
             .host = spec.host,
             .split = splitOfOwnFrame(inputs.job),
             .isHostChosen = spec.isHostChosen},
            inputs.job.frame};
}

void Workspace::acceptInputs(const Inputs &inputs) {
    playback_.stop();
    shown_ = wanted_ = 0;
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
    inputs_ = {cleanRun_.job, inputs.scene, inputs.lacks};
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
    return run.job.spec.hasInputsOf(open.spec) && (!run.hasArrays || giveTheSameResults(run.job.frame, open.frame));
}

void Workspace::switchTo(RunId id) {
    playback_.stop();
    const ListedRun *listed = queue_.find(id);
    if (id != 0 && id != shown_ && id == compared_)
        compared_ = shown_;
    shown_ = wanted_ = id;
    step_.reset();
    if (listed != nullptr && !isOnOpenFrame(listed->run))
        takeInputsOf(listed->run, /*mayLoadModel=*/id > lastOpened_);
    Q_EMIT changed();
}

void Workspace::takeInputsOf(const Run &run, bool mayLoadModel) {
    const JobSpec &spec = run.job.spec;
    errands_.predict({});
    errands_.check({});
    replaceInputs({run.job, spec.hasFilesOf(inputs_.job.spec) && spec.isHostChosen == inputs_.job.spec.isHostChosen
                                ? inputs_.scene
                                : nullptr},
                  run.clean);
    if (!mayLoadModel) // Looking at a project loads no model.
        cleanRun_.ended = Ended{Outcome::Finished};
    else if (!cleanRun_.clean)
        errands_.predict(cleanRun_.job);
    if (!inputs_.scene)
        lookForScene();
}

void Workspace::lookForScene() {
    const JobSpec &spec = inputs_.job.spec;
    background_.run(
        [spec, progress = indexing_.watch()] { return unlessCancelled([&] { return findScene(spec, progress); }); },
        [this, spec](const std::optional<std::shared_ptr<const Scene>> &scene) {
            if (scene && spec.hasFilesOf(inputs_.job.spec) && !inputs_.scene) {
                inputs_.scene = *scene;
                Q_EMIT sceneFound();
            }
        });
}

void Workspace::show(RunId id) {
    isFollowing_ = queue_.isAtWorker(id);
    wanted_ = id;
    project_.withArrays(id, [this, id] {
        if (id != wanted_)
            return;
        switchTo(id);
        drawnSelection_.chooseRun();
    });
}

Moment Workspace::moment() const {
    const bool isRebuilt = shown() != nullptr && shown_ == rebuiltRun_ && step_ == rebuilt_.step.index;
    const bool isOfOtherModel =
        run().job.spec.card != cleanRun_.job.spec.card ||
        (!run().provenance.empty() && !cleanRun_.provenance.empty() && run().modelSha256() != cleanRun_.modelSha256());
    return {&run(), step_, cleanRun_.clean && !isOfOtherModel ? &*cleanRun_.clean : nullptr,
            isRebuilt ? &rebuilt_ : nullptr};
}

void Workspace::play(int speed) {
    step_.reset();
    isFollowing_ = false;
    if (shown() != nullptr)
        playback_.start(*shown(), speed);
}

void Workspace::resume(RunId id) {
    playback_.stop();
    followNewRuns();
    Q_EMIT resumed();
    queue_.resume(id);
}

void Workspace::rebuild(RunId id, int step) {
    if (const ListedRun *listed = queue_.find(id); listed != nullptr && listed->canReplay())
        queue_.replay(id, Replay::toRebuild(listed->run, step, id == rebuiltRun_ ? rebuilt_.checkpoint : std::nullopt));
}

void Workspace::relinkModel(const std::string &from, const std::string &sha256, const std::string &to) {
    if (inputs_.job.spec.model == from) {
        inputs_.job.spec.model = cleanRun_.job.spec.model = to;
        Q_EMIT inputsChanged();
    }
    for (const auto &[id, listed] : queue_.runs()) {
        if (listed.run.job.spec.model == from && (listed.run.provenance.empty() || listed.run.modelSha256() == sha256))
            project_.edit(id, [&](Run &run) { run.job.spec.model = to; });
    }
}

void Workspace::chooseHost(const std::string &host) {
    for (const auto &[id, listed] : queue_.runs()) {
        if (listed.run.job.spec.host == host)
            queue_.edit(id, [](Run &run) { run.job.spec.isHostChosen = true; });
    }
    if (inputs_.job.spec.host != host)
        return;
    inputs_.job.spec.isHostChosen = cleanRun_.job.spec.isHostChosen = true;
    errands_.forgetEstimates();
    Q_EMIT inputsChanged();
    lookForScene();
}

void Workspace::prove(const JobSpec &spec) {
    provenHost_ = spec.host;
    provenDevice_ = spec.device;
}

void Workspace::setStep(std::optional<int> step) {
    playback_.stop();
    step_ = step && *step < std::ssize(run().steps) ? step : std::nullopt;
    isFollowing_ = isFollowing_ && !step_;
    Q_EMIT changed();
}

const ListedRun *Workspace::compared() const {
    const ListedRun *listed = queue_.find(compared_);
    return listed != nullptr && shown() != nullptr && listed != shown() && listed->run.hasArrays &&
                   isOnOpenFrame(listed->run)
               ? listed
               : nullptr;
}

void Workspace::compareWith(RunId id) {
    compared_ = id;
    project_.withArrays(id, [this] { Q_EMIT changed(); });
}

void Workspace::setOverlaid(RunId id, bool isOverlaid) {
    if (isOverlaid)
        overlaid_.insert(id);
    else
        overlaid_.erase(id);
    Q_EMIT changed();
}

void Workspace::receiveForRun(RunId id, const Event &event) {
    const Run &advanced = queue_.find(id)->run;
    if (std::holds_alternative<Planned>(event)) {
        prove(advanced.job.spec);
        if (isFollowing_ && isOnOpenFrame(advanced))
            switchTo(id);
    } else if (std::holds_alternative<CleanPass>(event) && !cleanRun_.clean && !onTrial_ && isOnOpenFrame(advanced)) {
        cleanRun_.clean = advanced.clean;
        cleanRun_.ended = Ended{Outcome::Finished};
        errands_.predict({});
    } else if (const auto *given = std::get_if<Warning>(&event)) {
        // What comes before the plan is said of the model, as when it was opened.
        Q_EMIT advanced.plan ? runWarning(id, toQt(given->message)) : warning(toQt(given->message));
    }
    redrawSoon(event);
}

void Workspace::receivePrediction(const Run &run, const Event &event) {
    if (onTrial_ && run.plan) {
        const Trial accepted = *onTrial_;
        playback_.stop();
        shown_ = wanted_ = 0;
        step_.reset();
        replaceInputs(accepted.inputs, {});
        announce(accepted.paths);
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

void Workspace::checkModel() {
    isCheckAskedFor_ = true;
    errands_.check(predictionJob(inputs_));
    Q_EMIT notice(tr("The model is checked whenever the worker is free. That takes as long as about ten steps."));
}

void Workspace::receiveCheck(const Run &run) {
    for (const Warning &given : run.warnings) {
        if (isCheckAskedFor_ || std::ranges::count(cleanRun_.warnings, given) == 0)
            Q_EMIT warning(toQt(given.message));
    }
    if (!std::exchange(isCheckAskedFor_, false))
        return;
    if (run.ended && !run.ended->message.empty())
        Q_EMIT problem(toQt(run.ended->message));
    else if (run.warnings.empty())
        Q_EMIT notice(toQt(checkText(run)));
}

void Workspace::redrawSoon(const Event &event) {
    // Samples never stop coming, and drawing takes processor time from the worker.
    const int delay = std::holds_alternative<MemorySample>(event) ? 120 : 40;
    if (!redraw_.isActive() || redraw_.remainingTime() > delay)
        redraw_.start(delay);
}

} // namespace blindspot
