#include "jobs/scoring/results_score.h"

#include "core/errors.h"
#include "core/nuscenes_matching.h"
#include "core/text.h"
#include "jobs/options/frame_choice.h"
#include "scene/nuscenes_splits.h"
#include "scene/results_file.h"

#include <ranges>
#include <unordered_map>

namespace blindspot {
namespace {

using SamplesByFrame = std::map<int, Matches>;

std::string sampleText(const Catalogue &catalogue, int frame) {
    return "the sample " + inQuotes(catalogue.frameNames.at(static_cast<size_t>(frame))) + " (frame " +
           std::to_string(frame) + ", in " + catalogue.sequenceOf(frame).name + ")";
}

SamplesByFrame matchSamples(const std::filesystem::path &file, const std::string &subject, const NuScenesTruth &truth) {
    std::unordered_map<std::string_view, int> frames;
    for (int frame = 0; const std::string &token : truth.catalogue().frameNames)
        frames[token] = frame++;
    SamplesByFrame samples;
    readResults(file, [&](const std::string &token, std::span<const WorldBox> boxes) {
        const auto frame = frames.find(token);
        if (frame == frames.end())
            throw BadInput(subject + " has the sample " + inQuotes(token) +
                           ", which is not in the tables; give --scene the version that it was made for.");
        if (samples.contains(frame->second))
            throw BadInput(subject + " has " + sampleText(truth.catalogue(), frame->second) + " twice; keep one.");
        const SampleTruth real = truth.of(frame->second);
        const auto place = static_cast<int>(samples.size()); // The devkit settles ties by the order in the file.
        samples[frame->second] = matchToTruth(boxes, real.boxes, real.egoPosition, place);
    });
    if (samples.empty())
        throw BadInput(subject + " has no samples in its 'results'.");
    return samples;
}

std::string smallestSplitWith(const SamplesByFrame &samples, const Catalogue &catalogue) {
    for (const char *split : {"mini_val", "mini_train", "val", "train", "test"}) {
        const auto isIn = [&](int frame) { return isInSplit(catalogue.sequenceOf(frame).name, split); };
        if (catalogue.hasSplits() && std::ranges::all_of(samples | std::views::keys, isIn))
            return split;
    }
    return AllSplits;
}

/// Takes the chosen frames' out of `samples`.
std::vector<Matches> takeChosen(SamplesByFrame &samples, const FrameChoice &choice, const Catalogue &catalogue,
                                const std::string &subject) {
    std::vector<Matches> chosen;
    std::vector<int> missing;
    for (int place = 0; place < choice.frames.count; ++place) {
        if (auto sample = samples.extract(choice.frames.frameAt(place)))
            chosen.push_back(std::move(sample.mapped()));
        else
            missing.push_back(choice.frames.frameAt(place));
    }
    if (missing.empty())
        return chosen;
    const bool isOfSplit = !choice.split.empty() && choice.split != AllSplits;
    throw BadInput(subject + " lacks " + sampleText(catalogue, missing.front()) +
                   (missing.size() > 1 ? " and " + std::to_string(missing.size() - 1) + " more" : "") + " of the " +
                   std::to_string(choice.frames.count) + " to be scored" + (isOfSplit ? " in " + choice.split : "") +
                   "; give a sample without boxes an empty list, or choose others with --split or --frames.");
}

void warnOfMissingScenes(ResultsScore &score, const Catalogue &catalogue) {
    const auto present = std::ranges::count_if(
        catalogue.sequences, [&](const Sequence &scene) { return isInSplit(scene.name, score.split); });
    if (const int whole = officialSizeOf(score.split).scenes; present < whole)
        score.warnings.push_back({"split-incomplete", "The tables have " + std::to_string(present) + " of the " +
                                                          std::to_string(whole) + " scenes of " + score.split +
                                                          ", so the figures are not those of the whole split."});
}

} // namespace

ResultsScore scoreResults(const std::filesystem::path &file, const NuScenesTruth &truth, const std::string &split,
                          const std::string &slice) {
    const Catalogue &catalogue = truth.catalogue();
    const std::string subject = "The results file " + inQuotes(file.string());
    chooseFrames("--frames", slice, split.empty() ? AllSplits : split, catalogue); // Refuses before the long read.
    SamplesByFrame samples = matchSamples(file, subject, truth);
    const FrameChoice choice =
        chooseFrames("--frames", slice, split.empty() ? smallestSplitWith(samples, catalogue) : split, catalogue);
    const Tally tally{.matches = takeChosen(samples, choice, catalogue, subject)};
    if (!samples.empty() && slice.empty())
        throw BadInput(subject + " has " + sampleText(catalogue, samples.begin()->first) + ", which is not in " +
                       choice.split + "; give another --split, or add --frames : to pass over such samples.");
    ResultsScore score{.split = choice.split, .samples = choice.frames.count};
    score.figures.setFigures(tally);
    warnOfMissingScenes(score, catalogue);
    return score;
}

} // namespace blindspot
