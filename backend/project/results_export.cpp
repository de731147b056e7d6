#include "project/results_export.h"

#include "core/errors.h"
#include "core/nuscenes_matching.h"
#include "core/text.h"
#include "project/output_file.h"
#include "scene/nuscenes_splits.h"
#include "scene/nuscenes_truth.h"
#include "scene/results_file.h"

namespace blindspot {
namespace {

/// The lead, or else the first of the others that is one.
std::optional<OutputCard> headOfBoxes3d(const Run &run) {
    for (const std::string &name : run.headNames()) {
        if (const OutputCard &head = run.job.spec.card.head(name); head.isBoxes3d())
            return head;
    }
    return {};
}

/// By the run's tables if they are at hand, since they may be a part of nuScenes' or not of it at all.
int samplesOfSplit(const JobSpec &spec, const std::string &split) {
    try {
        return spec.host.empty() ? frameCountOf(NuScenesTruth(spec.scene, {}).catalogue(), split)
                                 : officialSizeOf(split).samples;
    } catch (const BadInput &) {
        return officialSizeOf(split).samples;
    }
}

} // namespace

bool keepsBoxes3d(const Run &run) {
    return (run.isAttack() || run.job.spec.is<task::Sweep>()) && headOfBoxes3d(run).has_value();
}

ResultsExport::ResultsExport(const Run &run, size_t point)
    : usesLidar_(std::ranges::count(run.job.spec.card.arguments, "points", &ArgumentCard::from) > 0) {
    if (!keepsBoxes3d(run))
        throw BadInput("--results needs an attack or a sweep on a model with 3D boxes, and the run is none.");
    const OutputCard head = headOfBoxes3d(run).value_or(OutputCard());
    addSamples(run, point, head.name);
    addLabels(head);
    warnUnlessWhole(run.job.spec);
}

void ResultsExport::addSamples(const Run &run, size_t point, const std::string &head) {
    if (!run.result || (run.isAttackOnFrame() && !run.result->prediction))
        throw BadInput("The run has no result to take boxes from; finish it with 'blindspot resume'.");
    if (run.isAttackOnFrame() && run.result->prediction) {
        const Prediction attacked = run.result->prediction->ofHead(head);
        samples_.push_back({run.job.frame.name, attacked.boxes3d, attacked.toWorld});
    }
    for (const Step &step : run.steps) {
        if (const std::optional<FrameScore> &frame = step.scored;
            frame && frame->problem.empty() && run.job.spec.pointOf(step) == point && frame->sinceAttack == 0)
            samples_.push_back({frame->name, frame->boxes3d, frame->toWorld});
    }
    if (samples_.empty())
        throw BadInput("The run has scored no frame at that eps, so it has no boxes to export.");
    for (const Sample &sample : samples_) {
        if (sample.toWorld.empty() || sample.toWorld.shape() != Shape{4, 4})
            throw BadInput("A results file has boxes in the world's frame, but the scene does not say where the car "
                           "is in the frame " +
                           inQuotes(sample.frameName) + "; that takes nuScenes tables with ego poses.");
    }
}

void ResultsExport::addLabels(const OutputCard &head) {
    const std::vector<std::string> names =
        head.classes.empty() ? std::vector<std::string>(DetectionClasses.begin(), DetectionClasses.end())
                             : head.classes;
    std::vector<std::string> foreign;
    for (int index = 0; const std::string &name : names) {
        if (const std::optional<int> label = detectionClassOf(name))
            labels_[index] = *label;
        else
            foreign.push_back(name);
        ++index;
    }
    if (labels_.empty())
        throw BadInput("None of the card's classes is one of nuScenes' ten, so a results file would have no boxes.");
    if (!foreign.empty())
        warnings_.push_back(
            {"classes-left-out",
             "The results file leaves out the classes that nuScenes does not have: " + joined(foreign) + "."});
}

void ResultsExport::warnUnlessWhole(const JobSpec &spec) {
    const std::string split = spec.split.empty() ? AllSplits : spec.split;
    const int whole = samplesOfSplit(spec, split);
    if (std::cmp_equal(samples_.size(), whole))
        return;
    const std::string count = std::to_string(samples_.size());
    warnings_.push_back(
        {"results-incomplete",
         "The results file has " +
             (whole > 0 ? count + " of the " + std::to_string(whole) + " samples of " +
                              (split == AllSplits ? "the tables" : split)
                        : counted(samples_.size(), "sample") + ", which may not be a whole split") +
             ". The devkit refuses a part of a split, and its figures are not those of the whole; 'blindspot score' "
             "takes it with --frames."});
}

void ResultsExport::write(const std::filesystem::path &path) const {
    requireOutputPlace(path);
    QSaveFile file(QString::fromStdString(path.string())); // A failed write fails its commit.
    const auto put = [&](std::string_view text) { file.write(QByteArrayView(text).toByteArray()); };
    if (file.open(QIODevice::WriteOnly))
        put(resultsStart(usesLidar_));
    for (size_t place = 0; place < samples_.size() && file.isOpen(); ++place) {
        const Sample &sample = samples_[place];
        std::vector<WorldBox> boxes;
        for (const Box3d &box : boxesOfRows(sample.boxes)) {
            if (const auto label = labels_.find(box.label); label != labels_.end())
                boxes.push_back(inWorld(box, label->second, sample.toWorld));
        }
        std::erase_if(boxes, std::not_fn(isWellFormed));
        put(resultsOfSample(sample.frameName.substr(sample.frameName.rfind('/') + 1), boxes));
        put(place + 1 < samples_.size() ? "," : ResultsEnd);
    }
    if (!file.isOpen() || !file.commit())
        throw std::runtime_error("Cannot write " + inQuotes(path.string()) + ": " + file.errorString().toStdString() +
                                 ".");
}

} // namespace blindspot
