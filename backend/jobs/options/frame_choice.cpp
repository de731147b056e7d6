#include "jobs/options/frame_choice.h"

#include "core/errors.h"
#include "core/text.h"
#include "jobs/options/fingerprint.h"
#include "scene/nuscenes_splits.h"

#include <QRegularExpression>

#include <set>
#include <utility>

namespace blindspot {
namespace {

DataSet parseSlice(const std::string &subject, const std::string &text, int frameCount) {
    const auto match = QRegularExpression(R"(^\s*(?:(\d{0,9})\s*:\s*(\d{0,9})\s*(?::\s*(\d{0,9}))?)?\s*$)")
                           .match(QString::fromStdString(text));
    const auto number = [&](int group, int otherwise) {
        return match.captured(group).isEmpty() ? otherwise : match.captured(group).toInt();
    };
    DataSet frames{.first = number(1, 0), .stride = number(3, 1)};
    if (!match.hasMatch() || frames.stride == 0)
        throw BadInput(subject + " " + inQuotes(text) + " must be FIRST:END or FIRST:END:STRIDE, as in 0:100 or ::10.");
    const int end = std::min(number(2, frameCount), frameCount);
    if (frames.first >= end)
        throw BadInput(subject + " " + inQuotes(text) + " holds none of the scene's " + std::to_string(frameCount) +
                       " frames; it stops before its END.");
    frames.count = (end - frames.first - 1) / frames.stride + 1;
    return frames;
}

/// Why `slice`, as in "--frames '0:40'", holds nothing of the split.
std::string emptySplitText(const std::string &slice, const std::string &split, const Catalogue &scene) {
    const std::string named =
        "the split " + split +
        (split != defaultSplit(scene)
             ? ""
             : (scene.kind == SceneKind::NuScenes ? ", which is the default on trainval" : ", which is the default"));
    const auto first =
        std::ranges::find_if(scene.sequences, [&](const Sequence &one) { return isInSplit(scene, one, split); });
    if (first == scene.sequences.end())
        return (scene.kind == SceneKind::NuScenes ? "The tables have no scene of " : "The data set has no image of ") +
               named + "; --split all takes every frame.";
    return slice + " holds no frame of " + named + ". Frames are numbered through all splits, and " + split +
           " begins at " + std::to_string(first->firstFrame) + "; give other frames, or --split all.";
}

DataSet withSceneSizes(DataSet frames, const Catalogue &scene) {
    std::vector<int> sizes;
    const Sequence *last = nullptr;
    for (int place = 0; place < frames.count; ++place) {
        if (const Sequence *next = &scene.sequenceOf(frames.frameAt(place)); std::exchange(last, next) != next)
            sizes.push_back(0);
        ++sizes.back();
    }
    frames.sceneSizes = std::move(sizes);
    return frames;
}

} // namespace

std::string parseSplit(const std::string &subject, const std::string &text) {
    std::string split = lowerCase(text);
    if (std::ranges::count(SplitNames, split) == 0)
        throw BadInput(subject + " " + inQuotes(text) + " must be one of " +
                       joined(std::vector<std::string>(SplitNames.begin(), SplitNames.end())) + ".");
    return split;
}

FrameChoice chooseFrames(const std::string &subject, const std::string &slice, const std::string &split,
                         const Catalogue &scene) {
    DataSet frames = parseSlice(subject, slice, scene.frameCount());
    frames.isInClassOrder = scene.kind == SceneKind::LabelledImages;
    frames.isOfScenes = scene.kind == SceneKind::NuScenes;
    frames.sha256 = sha256OfNames(scene);
    const std::string wanted = split.empty() ? defaultSplit(scene) : split;
    if (!scene.hasSplits()) {
        if (wanted != AllSplits)
            throw BadInput("--split " + wanted + " is a list of nuScenes' scenes, and this scene is " +
                           std::string(nameOf(scene.kind)) + "; leave it out, or give --split all.");
        return {withSceneSizes(frames, scene), {}};
    }

    std::vector<int> kept;
    std::set<std::string> splits;
    for (int place = 0; place < frames.count; ++place) {
        if (const Sequence &sequence = scene.sequenceOf(frames.frameAt(place)); isInSplit(scene, sequence, wanted)) {
            kept.push_back(frames.frameAt(place));
            splits.insert(sequence.split);
        }
    }
    if (kept.empty())
        throw BadInput(emptySplitText(subject + " " + inQuotes(slice), wanted, scene));
    frames.first = kept.front();
    frames.count = static_cast<int>(kept.size());
    if (frames.frameAt(frames.count - 1) != kept.back())
        frames.listed = std::move(kept);
    const bool liesInOne = wanted == AllSplits && splits.size() == 1 && !splits.contains("");
    return {withSceneSizes(frames, scene), liesInOne ? *splits.begin() : wanted};
}

std::string splitOfOwnFrame(const Job &job) {
    if (!job.frame.viewLabels.empty())
        return job.spec.split == AllSplits ? "" : job.spec.split;
    const std::string &split = job.spec.split;
    const std::string scene = job.frame.name.substr(0, job.frame.name.find('/'));
    return job.spec.isOnDataSet() && !split.empty() ? splitOf(scene, split.starts_with("mini")) : split;
}

} // namespace blindspot
