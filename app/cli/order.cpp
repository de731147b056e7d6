#include "cli/order.h"

#include "cli/object_order.h"
#include "cli/terminal_indexing.h"
#include "core/text.h"
#include "jobs/options/frame_choice.h"
#include "jobs/options/options.h"
#include "jobs/workers/devices.h"
#include "project/project.h"
#include "scene/nuscenes_splits.h"

#include <climits>
#include <iostream>

namespace blindspot {
namespace {

/// "PROJECT:RUN".
std::vector<Mask> storedMasks(const std::string &text, const Frame &frame) {
    const size_t colon = text.rfind(':');
    if (colon == std::string::npos)
        throw BadInput("--masks-from " + inQuotes(text) + " must be a project and a run, as in study.blindspot:2.");
    const auto id = static_cast<RunId>(parseWhole("The run of --masks-from", text.substr(colon + 1), 1, INT_MAX));
    const Job stored = Project(text.substr(0, colon), Project::Mode::Read).loadRun(id).job;
    if (stored.spec.selection.masks.empty())
        throw BadInput("--masks-from " + inQuotes(text) + " names a run that has no masks.");
    if (!stored.frame.hasRigOf(frame))
        throw BadInput("--masks-from " + inQuotes(text) +
                       " names a run with other cameras, or images of another size.");
    return stored.spec.selection.masks;
}

void setAttack(Job &job, const Arguments &arguments) {
    SettingTexts texts = arguments.settings;
    if (!arguments.object.empty()) // It is a class of the objects' head, which is not known yet.
        texts.erase("--target");
    applySettings(job.spec, texts, Naming::ByOption);
    if (texts.contains("--no-random-start") && texts.contains("--restarts") && texts.at("--restarts") != "1")
        throw BadInput("--restarts with --no-random-start would repeat the same attack; leave out one of them.");
    if (!arguments.overlay.empty())
        job = overlayJob(job, arguments.overlay);
    if (!arguments.patch.texture.empty())
        job = patchLayingJob(job, arguments.patch);
    for (const Setting &setting : settings()) {
        if (arguments.settings.contains(setting.option) && !setting.appliesTo(job.spec))
            std::cerr << "Note: " << setting.option << " has no effect with the other settings.\n";
    }
}

std::string deviceFor(const Arguments &arguments) {
    if (arguments.hasDevice || !arguments.slurmScript.empty()) // A cluster's nodes are not this machine.
        return arguments.spec.device;
    const auto [device, reason] = defaultDevice(arguments.inputs.host);
    if (!reason.empty())
        std::cerr << "Note: " << reason << '\n';
    return device;
}

/// A run on a data set shows the first of its frames that can be read, unless it is told which.
Inputs loadShownFrame(const Arguments &arguments, const IndexProgress &progress) {
    if (!arguments.isOnDataSet() || arguments.hasFrame)
        return loadInputs(arguments.inputs, {progress});
    InputPaths paths = arguments.inputs;
    const std::shared_ptr<const Scene> scene = openScene(paths, /*needsModel=*/true, progress);
    const DataSet frames = chooseFrames("--frames", arguments.frames, arguments.split, scene->catalogue()).frames;
    std::string firstProblem;
    for (int place = 0; place < frames.count; ++place) {
        paths.frame = frames.frameAt(place);
        try {
            return loadInputs(paths, {progress, scene});
        } catch (const BadInput &problem) {
            firstProblem = firstProblem.empty() ? problem.what() : firstProblem;
        }
    }
    throw BadInput(firstProblem);
}

} // namespace

Order makeOrder(const Arguments &arguments, Task task) {
    Inputs inputs;
    indexInTerminal([&](const IndexProgress &progress) { inputs = loadShownFrame(arguments, progress); });
    for (const std::string &note : inputs.scene->catalogue().notes)
        std::cerr << "Note: " << note << '\n';
    for (const std::string &fault : inputs.faults())
        std::cerr << "Warning: " << fault << '\n';
    Job job = inputs.job;
    job.spec.task = std::move(task);
    std::vector<Mask> masks =
        arguments.masksFrom.empty() ? std::vector<Mask>() : storedMasks(arguments.masksFrom, job.frame);
    for (const std::string &mask : arguments.masks)
        masks.push_back(parseMask(mask, job.frame));
    job.spec.selection = parseSelection(arguments.views, arguments.regions, job.frame, std::move(masks));
    job.spec.aim = arguments.spec.aim;
    job.spec.precision = arguments.spec.precision;
    job.spec.budgetBytes = arguments.spec.budgetBytes;
    setAttack(job, arguments);
    requireSuitable(job);
    job.spec.device = deviceFor(arguments);
    if (!arguments.isOnDataSet())
        return {withObjectAndSearch(job, arguments)};
    const Catalogue &scene = inputs.scene->catalogue();
    const auto [frames, split] = chooseFrames("--frames", arguments.frames, arguments.split, scene);
    if (arguments.split.empty() && defaultSplit(scene) != AllSplits)
        std::cerr << "Note: Only the split " << split << " is taken, which has " << frameCountOf(scene, split)
                  << " of the " << scene.frameCount() << " frames; --split chooses another, or all.\n";
    job.spec.split = split;
    return {job, frames};
}

} // namespace blindspot
