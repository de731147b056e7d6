#include "jobs/wording/run_basis.h"

#include "jobs/options/settings.h"
#include "jobs/wording/run_text.h"

#include <numeric>
#include <ranges>

namespace blindspot {
namespace {

/// The clean frames at the largest eps that has any, or null.
const Tally *cleanTally(const Run &run) {
    for (const CurvePoint &point : run.curve() | std::views::reverse) {
        if (point.clean.frames() > 0)
            return &point.clean;
    }
    return nullptr;
}

const char *truthText(const OutputCard &head) {
    if (head.isDetector())
        return "the true boxes";
    return head.isDepth() ? "the lidar" : (head.isTrajectory() ? "the true drive" : "the labels");
}

} // namespace

bool isShown(const Figure &row, const Run &run, const Prediction &prediction) {
    // Most of a detector's queries hold no box, so their share says little.
    const bool isMisleading =
        (row == figure::ChangedShare && prediction.has(figure::Boxes)) ||
        (row == figure::Miou && (isClassifier(run, prediction.head) ||
                                 (prediction.isOfMasks() && prediction.count(figure::MiouClasses) == 1)));
    return row.label != nullptr && prediction.has(row.key) && !isMisleading;
}

const Figure &leadFigure(const Run &run, const Prediction &attacked) {
    return *std::ranges::max_element(figureRows(), {},
                                     [&](const Figure &row) { return isShown(row, run, attacked) ? row.rank : 0; });
}

bool isClassifier(const Run &run, const std::string &head) {
    double cells = 0;
    if (const Tally *all = cleanTally(run)) {
        const Tally tally = tallyOfHead(*all, head);
        cells = tally.has(total::OnInEither) ? 0 : tally[total::Cells] / tally.frames();
    } else if (const std::optional<Prediction> &counted = run.clean ? run.clean : run.rounded) {
        const Prediction own = counted->ofHead(head);
        cells = own.isOfMasks()
                    ? 0
                    : std::accumulate(own.classCells.elements().begin(), own.classCells.elements().end(), 0.0);
    }
    const JobSpec &spec = run.job.spec;
    return cells > 0 && cells <= static_cast<double>(run.job.frame.cameras.size()) &&
           !(head.empty() ? spec.leadHead() : spec.card.head(head)).isDetector();
}

JobSpec specAsRead(const Run &run) {
    JobSpec spec = run.job.spec;
    const bool hasMasks =
        run.clean ? run.clean->isOfMasks() : std::ranges::any_of(run.steps, &Prediction::isOfMasks, &Step::prediction);
    if (const auto other = std::ranges::find(spec.card.otherHeads, spec.leadHead().name, &OutputCard::name); hasMasks)
        (other != spec.card.otherHeads.end() ? *other : spec.card.output).activation = "sigmoid";
    return spec;
}

LossReference referenceOf(const JobSpec &spec, const Prediction &prediction) {
    if (spec.leadHead().isLoss())
        return LossReference::None;
    if (spec.loss.target)
        return LossReference::Target;
    return prediction.isAgainstLabels || spec.loss.against == Reference::Truth ? LossReference::Truth
                                                                               : LossReference::Clean;
}

LossReference referenceOf(const JobSpec &spec, const Tally &tally) {
    const bool hasAny = tally[total::FramesAgainstLabels] > 0;
    const LossReference reference = referenceOf(spec, Prediction{.isAgainstLabels = hasAny});
    return reference == LossReference::Truth && hasAny && tally[total::FramesAgainstLabels] < tally.frames()
               ? LossReference::Mixed
               : reference;
}

LossReference referenceOf(const Run &run) {
    if (const Tally *tally = cleanTally(run))
        return referenceOf(run.job.spec, *tally);
    if (run.clean)
        return referenceOf(run.job.spec, *run.clean);
    return run.steps.empty() ? LossReference::None : referenceOf(run.job.spec, run.steps.front().prediction);
}

std::string referenceText(const Run &run) {
    const JobSpec &spec = run.job.spec;
    std::string truth = truthText(spec.leadHead());
    switch (referenceOf(run)) {
    case LossReference::Target:
        return "the target class " + classText(spec.leadHead(), spec.loss.target.value_or(0));
    case LossReference::Clean:
        return "the clean prediction";
    case LossReference::Truth:
        return truth;
    case LossReference::Mixed:
        return truth + " in " + framesText(std::lround((*cleanTally(run))[total::FramesAgainstLabels])) +
               " and the clean prediction in the rest";
    case LossReference::None:
        break;
    }
    return {};
}

std::string splitText(const JobSpec &spec) {
    if (spec.split.empty())
        return {};
    return spec.split == "all" ? "all splits" : "the " + spec.split + " split";
}

std::string scoredFramesText(const Run &run) {
    const JobSpec &spec = run.job.spec;
    const Tally *tally = cleanTally(run);
    if (!spec.isOnDataSet() || tally == nullptr)
        return spec.split.empty() || spec.split == "all" ? "" : "a frame of " + splitText(spec);
    std::string text = framesText(std::lround(tally->frames()));
    if (const double labelled = (*tally)[total::LabelledFrames]; labelled > 0)
        text += labelled == tally->frames() ? " (all labelled)"
                                            : " (" + std::to_string(std::lround(labelled)) + " labelled)";
    if (spec.dataSet()->shardCount > 0)
        text += " of shard " + shardText(*spec.dataSet());
    return text + (spec.split.empty() ? "" : " of " + splitText(spec));
}

int64_t cleanBoxCount(const Prediction &of) {
    return of.count(figure::Boxes) - of.count(figure::BoxesGained) + of.count(figure::BoxesLost);
}

std::string boxesText(int64_t count) { return std::to_string(count) + (count == 1 ? " box" : " boxes"); }

std::string miouClassesText(const Prediction &prediction) {
    const int64_t count = prediction.count(figure::MiouClasses);
    return count == 0 ? "" : " over " + std::to_string(count) + (count == 1 ? " class" : " classes");
}

std::string absentClassesText(const Prediction &prediction) {
    const int64_t count = prediction.count(figure::MapClasses);
    if (!prediction.has(figure::MapClasses) || count >= std::ssize(DetectionClasses))
        return {};
    return " (" + std::to_string(count) + " of the " + std::to_string(DetectionClasses.size()) + " classes " +
           (count == 1 ? "has" : "have") + " true boxes, and absent classes count as zero)";
}

} // namespace blindspot
