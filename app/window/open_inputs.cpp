#include "window/open_inputs.h"

#include "core/errors.h"
#include "core/model_name.h"
#include "core/text.h"
#include "jobs/options/frame_choice.h"
#include "jobs/wording/run_text.h"
#include "widgets/common/labels.h"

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

/// A frame's name has no effect on its results.
bool giveTheSameResults(const Frame &one, const Frame &other) {
    const auto parts = [](const Frame &frame) {
        const Calibration &of = frame.calibration; // Early projects lack the rest, which comes from the same tables.
        return std::tie(frame.cameras, frame.pixels, frame.viewSizes, frame.labels, of.intrinsics, of.lidarToCamera,
                        of.lidarToEgo, frame.points, frame.pointLabels, frame.voxelLabels, frame.viewClasses,
                        frame.viewLabels, frame.boxMasks, frame.nextPoses);
    };
    return parts(one) == parts(other);
}

} // namespace

OpenInputs::OpenInputs(JobQueue &queue, BackgroundRequests &requests, ProjectDocument &project,
                       SelectionDocument &selection, Messages &messages)
    : queue_(queue), requests_(requests), project_(project), selection_(selection), messages_(messages) {
    connect(&indexing_, &Indexing::changed, this, &OpenInputs::stateChanged);
    connect(&requests, &BackgroundRequests::predictionAdvanced, this, &OpenInputs::receivePrediction);
    connect(&requests, &BackgroundRequests::checkEnded, this, &OpenInputs::receiveCheck);
    connect(&queue, &JobQueue::runAdvanced, this, &OpenInputs::receiveForRun);
    connect(&queue, &JobQueue::backgroundJobAdvanced, this, [this](const Run &run, const Event &event) {
        if (run.job.spec.is<task::Plan>() && std::holds_alternative<Planned>(event))
            noteWorkingDevice(run.job.spec);
    });
    connect(&sceneFinder_, &Background::failed, &messages, &Messages::problem);
    connect(&reader_, &Background::failed, this, [this](const QString &message) {
        Q_EMIT inputsChanged(); // The frame box may have run ahead.
        Q_EMIT stateChanged();
        Q_EMIT messages_.openingFailed(message);
    });
}

OpenInputs::~OpenInputs() {
    indexing_.disconnect();
    indexing_.cancel();
}

void OpenInputs::stopOpening() {
    indexing_.cancel();
    lastAskedFor_.reset();
}

void OpenInputs::receiveForRun(RunId id, const Event &event) {
    const Run &advanced = queue_.find(id)->run;
    if (std::holds_alternative<Planned>(event)) {
        noteWorkingDevice(advanced.job.spec);
    } else if (std::holds_alternative<CleanPass>(event) && !cleanRun_.clean && !onTrial_ && isOnOpenFrame(advanced)) {
        cleanRun_.clean = advanced.clean;
        cleanRun_.ended = Ended{Outcome::Finished};
        requests_.predict({});
    }
}

void OpenInputs::readInputs(const InputPaths &paths, InputOptions options,
                            const std::function<void(const Inputs &)> &then) {
    lastAskedFor_ = paths;
    options.progress = indexing_.watch();
    reader_.run([paths, options] { return unlessCancelled([&] { return loadInputs(paths, options); }); },
                [this, then](const std::optional<Inputs> &inputs) {
                    if (inputs)
                        then(*inputs);
                    Q_EMIT stateChanged();
                });
    Q_EMIT stateChanged();
}

void OpenInputs::warnOfFaults() {
    for (const std::string &fault : inputs_.faults())
        Q_EMIT messages_.warning(toQt(fault));
}

void OpenInputs::openInputs(const InputPaths &paths) {
    indexing_.cancel();
    readInputs(paths, {.skipsAbsentScenes = true}, [this, paths](const Inputs &inputs) {
        requests_.forgetEstimates(); // The model's file may have changed.
        // A busy worker cannot try the model, and with nothing open there is nothing to lose.
        if (hasInputs() && !queue_.hasRunsToDo()) {
            onTrial_ = {inputs, paths};
            requests_.predict(predictionJob(inputs), /*isTrial=*/true);
        } else {
            acceptInputs(inputs);
            announce(paths);
        }
    });
}

void OpenInputs::announce(const InputPaths &paths) {
    giveLiveModel(inputs_.job.spec);
    Q_EMIT inputsOpened(paths);
    isCheckAskedFor_ = false;
    requests_.check(predictionJob(inputs_));
    if (const std::vector<std::string> &notes = inputs_.scene->catalogue().notes; !notes.empty())
        Q_EMIT messages_.notice(toQt(joined(notes, " ")));
    warnOfFaults();
}

void OpenInputs::openFrame(int frame) {
    const JobSpec &spec = inputs_.job.spec;
    if (!spec.host.empty() && !spec.isHostChosen)
        return;
    readInputs({spec.model, spec.scene, frame, spec.host, spec.python}, {.openScene = inputs_.scene},
               [this](const Inputs &inputs) {
                   if (reader_.isBusy()) // The user has already moved on.
                       return;
                   acceptInputs(inputs);
                   warnOfFaults();
               });
}

Job OpenInputs::predictionJob(const Inputs &inputs) const {
    const JobSpec &spec = inputs.job.spec;
    return {{.model = spec.model,
             .scene = spec.scene,
             .frame = spec.frame,
             .card = spec.card,
             .device = spec.host == workingHost_ ? workingDevice_ : "cpu",
             .host = spec.host,
             .split = splitOfOwnFrame(inputs.job),
             .isHostChosen = spec.isHostChosen,
             .python = spec.python},
            inputs.job.frame};
}

void OpenInputs::acceptInputs(const Inputs &inputs) {
    Q_EMIT aboutToReplace();
    replaceInputs(inputs, {});
    requests_.predict(cleanRun_.job);
    Q_EMIT stateChanged();
}

void OpenInputs::replaceInputs(const Inputs &inputs, const std::optional<Prediction> &clean) {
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

bool OpenInputs::isOnOpenFrame(const Run &run) const {
    const Job &open = inputs_.job;
    // The paths are asked first, since telling that two copies of a frame are equal means reading both.
    return run.job.spec.hasInputsOf(open.spec) && (!run.hasArrays || giveTheSameResults(run.job.frame, open.frame));
}

void OpenInputs::takeInputsOf(const Run &run, bool mayLoadModel) {
    const JobSpec &spec = run.job.spec;
    requests_.predict({});
    requests_.check({});
    replaceInputs({run.job, spec.hasFilesOf(inputs_.job.spec) && spec.isHostChosen == inputs_.job.spec.isHostChosen
                                ? inputs_.scene
                                : nullptr},
                  run.clean);
    if (!mayLoadModel) // Looking at a project loads no model.
        cleanRun_.ended = Ended{Outcome::Finished};
    else if (!cleanRun_.clean)
        requests_.predict(cleanRun_.job);
    if (!inputs_.scene)
        lookForScene();
}

void OpenInputs::lookForScene() {
    const JobSpec &spec = inputs_.job.spec;
    sceneFinder_.run(
        [spec, progress = indexing_.watch()] { return unlessCancelled([&] { return findScene(spec, progress); }); },
        [this, spec](const std::optional<std::shared_ptr<const Scene>> &scene) {
            if (scene && spec.hasFilesOf(inputs_.job.spec) && !inputs_.scene) {
                inputs_.scene = *scene;
                Q_EMIT sceneFound();
            }
        });
}

void OpenInputs::relinkModel(const std::string &from, const std::string &sha256, const std::string &to) {
    if (inputs_.job.spec.model == from) {
        inputs_.job.spec.model = cleanRun_.job.spec.model = to;
        Q_EMIT inputsChanged();
    }
    for (const auto &[id, listed] : queue_.runs()) {
        if (listed.run.job.spec.model == from && (listed.run.provenance.empty() || listed.run.modelSha256() == sha256))
            project_.edit(id, [&](Run &run) { run.job.spec.model = to; });
    }
}

void OpenInputs::giveLiveModel(const JobSpec &given) {
    const auto isOfIt = [&](const JobSpec &spec) {
        return isLiveModel(spec.model) && spec.model == given.model && spec.host == given.host &&
               std::ranges::none_of(spec.transfers, isLiveModel, &Transfer::model);
    };
    if (given.python.empty())
        return;
    for (const auto &[id, listed] : queue_.runs()) {
        if (isOfIt(listed.run.job.spec))
            queue_.edit(id, [&](Run &run) { run.job.spec.python = given.python; });
    }
    if (isOfIt(inputs_.job.spec) && inputs_.job.spec.python != given.python) {
        inputs_.job.spec.python = cleanRun_.job.spec.python = given.python;
        requests_.forgetEstimates();
        Q_EMIT inputsChanged();
    }
}

void OpenInputs::chooseHost(const std::string &host) {
    for (const auto &[id, listed] : queue_.runs()) {
        if (listed.run.job.spec.host == host)
            queue_.edit(id, [](Run &run) { run.job.spec.isHostChosen = true; });
    }
    if (inputs_.job.spec.host != host)
        return;
    inputs_.job.spec.isHostChosen = cleanRun_.job.spec.isHostChosen = true;
    requests_.forgetEstimates();
    Q_EMIT inputsChanged();
    lookForScene();
}

void OpenInputs::noteWorkingDevice(const JobSpec &spec) {
    workingHost_ = spec.host;
    workingDevice_ = spec.device;
}

void OpenInputs::receivePrediction(const Run &run, const Event &event) {
    if (onTrial_ && run.plan) {
        const Trial accepted = *onTrial_;
        Q_EMIT aboutToReplace();
        replaceInputs(accepted.inputs, {});
        announce(accepted.paths);
    }
    if (!onTrial_)
        cleanRun_ = run;
    for (const Warning &given : std::holds_alternative<Planned>(event) ? run.warnings : std::vector<Warning>())
        Q_EMIT messages_.warning(toQt(given.message));
    if (run.ended && !run.ended->message.empty()) {
        if (std::exchange(onTrial_, {}) && !cleanRun_.ended)
            requests_.predict(cleanRun_.job);
        Q_EMIT messages_.openingFailed(toQt(run.ended->message));
    }
    Q_EMIT cleanRunAdvanced(event);
}

void OpenInputs::checkModel() {
    isCheckAskedFor_ = true;
    requests_.check(predictionJob(inputs_));
    Q_EMIT messages_.notice(
        tr("The model is checked whenever the worker is free. That takes as long as about ten steps."));
}

void OpenInputs::receiveCheck(const Run &run) {
    for (const Warning &given : run.warnings) {
        if (isCheckAskedFor_ || std::ranges::count(cleanRun_.warnings, given) == 0)
            Q_EMIT messages_.warning(toQt(given.message));
    }
    if (!std::exchange(isCheckAskedFor_, false))
        return;
    if (run.ended && !run.ended->message.empty())
        Q_EMIT messages_.problem(toQt(run.ended->message));
    else if (run.warnings.empty())
        Q_EMIT messages_.notice(toQt(checkText(run)));
}

} // namespace blindspot
