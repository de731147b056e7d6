#include "jobs/wording/run_text.h"

#include "core/text.h"
#include "jobs/options/settings.h"
#include "jobs/wording/aftermath.h"
#include "jobs/wording/object_text.h"
#include "jobs/wording/patch_text.h"
#include "jobs/wording/run_basis.h"
#include "jobs/wording/search_text.h"

#include <QString>

#include <filesystem>

namespace blindspot {
namespace {

/// On a data set, a run's steps are frames, or in a sweep whole attacks.
std::string doneText(const Run &run) {
    const JobSpec &spec = run.job.spec;
    const size_t done = run.steps.size();
    if (spec.search)
        return counted(run.trials.size(), "trial");
    if (!spec.isOnDataSet())
        return counted(done, spec.attack.isWorstCase() ? "attack" : "step");
    if (spec.is<task::Universal>()) {
        const size_t trained = std::min(done, static_cast<size_t>(spec.attack.steps));
        return counted(trained, "step") +
               (done > trained
                    ? " and " + counted(done - trained, spec.holdsFramesOut() ? "held-out frame" : "unseen draw")
                    : "");
    }
    const size_t amounts = std::max<size_t>(spec.epsList().size(), 1);
    return counted(done / amounts, "frame") +
           (amounts == 1
                ? ""
                : (spec.attack.isCorruption() ? " under " + std::to_string(amounts) + " corruptions and severities"
                                              : " at " + std::to_string(amounts) + " values of eps"));
}

std::string underWayText(const Run &run) {
    const JobSpec &spec = run.job.spec;
    const size_t done = run.steps.size();
    const auto place = [](const char *noun, size_t before, int total) {
        return noun + (' ' + std::to_string(before + 1)) + " of " + std::to_string(total);
    };
    if (spec.search)
        return "Trial " + std::to_string(run.trials.size() + 1) +
               (run.trials.empty() ? ""
                                   : "; " + amountText(run, run.trials.back().amount) +
                                         (run.trials.back().isFooled ? " fooled it" : " did not fool it"));
    if (run.isAttackOnFrame() && spec.attack.isWorstCase())
        return "Attack " + std::to_string(done + 1) + (done > 0 ? ", after " + run.steps.back().stage : "");
    const auto *universal = spec.as<task::Universal>();
    if (!spec.isOnDataSet() || (universal != nullptr && std::cmp_less(done, spec.attack.steps)))
        return place("Step", done, universal != nullptr ? spec.attack.steps : spec.stepCount()) +
               (done > 0 ? ", loss " + formatNumber(run.steps.back().prediction.loss) : "");
    if (universal != nullptr)
        return place("Held-out frame", done - static_cast<size_t>(spec.attack.steps), universal->heldOut);
    const std::span<const double> amounts = spec.epsList();
    return place("Frame", done / std::max<size_t>(amounts.size(), 1), spec.dataSet()->size()) +
           (amounts.size() > 1 ? ' ' + atAmountText(spec.atPoint(done % amounts.size()).attack) : "");
}

std::string endText(const Run &run, const Ended &ended) {
    const std::string done = doneText(run);
    if (ended.outcome == Outcome::Finished)
        return run.job.spec.stepCount() == 0 ? "Ready" : "Finished " + done + " in " + formatDuration(run.seconds());
    if (ended.outcome == Outcome::Interrupted)
        return "Interrupted after " + done;
    return (ended.outcome == Outcome::Cancelled ? "Cancelled after " : "Failed after ") + done;
}

bool hasSeveralEps(const JobSpec &spec) { return spec.epsList().size() > 1; }

std::string attackText(const JobSpec &spec) {
    const AttackSettings &attack = spec.attack;
    if (attack.isCorruption())
        return hasSeveralEps(spec) ? std::to_string(spec.pointCount()) + " corruptions and severities"
                                   : amountLabel(attack);
    if (spec.patch)
        return patchText(*spec.patch);
    if (attack.isPatch || attack.method == Method::Overlay)
        return methodName(attack);
    const bool isUsual = attack.method == Method::Pgd && attack.norm == Norm::Linf;
    return (isUsual ? "" : methodName(attack) + ", ") + "ε " +
           (hasSeveralEps(spec) ? formatEps(spec.epsList().front(), attack.norm) + " to " : "") +
           formatEps(attack.eps, attack.norm);
}

std::string workText(const JobSpec &spec) {
    if (spec.search)
        return spec.search->axis == Search::Axis::Pixels
                   ? "Fewest pixels, " + attackText(spec)
                   : (spec.search->axis == Search::Axis::Eps ? "Least ε" : "Rising ε");
    if (!spec.isOnDataSet())
        return spec.is<task::Attack>() ? attackText(spec) : "Gradient";
    const std::string frames = framesText(spec.dataSet()->size()) +
                               (spec.dataSet()->shardCount == 0 ? "" : " of shard " + shardText(*spec.dataSet()));
    if (spec.isGradient())
        return (spec.isOfWeights() ? "Weights' gradient, " : "Mean gradient, ") + frames;
    return (spec.is<task::Universal>() ? (spec.patch ? "Trained, " : "Universal, ") : "") + frames + ", " +
           attackText(spec);
}

/// ", accuracy 98% → 12%".
std::string changeText(const Figure &row, const Prediction &attacked, const std::optional<Prediction> &clean) {
    return ", " + nameInSentence(row.label) + ' ' + (clean ? valueInSentence(row, *clean) + " → " : "") +
           valueInSentence(row, attacked);
}

/// A benchmark's figures where there is truth, and what became of the boxes.
std::string detectorText(const Prediction &attacked, const std::optional<Prediction> &clean) {
    std::string text;
    for (const Figure &row : figureRows()) {
        if ((row == figure::Map || row == figure::Nds || row == figure::Ap) && attacked.has(row.key))
            text += changeText(row, attacked, clean);
    }
    const int64_t lost = attacked.count(figure::BoxesLost);
    return text + absentClassesText(attacked) + ", " +
           (clean ? std::to_string(lost) + " of " + boxesText(clean->count(figure::Boxes)) : boxesText(lost)) +
           " lost" +
           (attacked.isOfBoxes3d() ? ", " + std::to_string(attacked.count(figure::BoxesMoved)) + " moved" : "") +
           " and " + std::to_string(attacked.count(figure::BoxesGained)) + " invented";
}

/// The loss and the figures that sum up the effect, each after the clean prediction's own if there is one.
std::string headFiguresText(const Run &run, const Prediction &attacked, const std::optional<Prediction> &clean) {
    const Figure &lead = leadFigure(run, attacked);
    std::string text = (clean ? formatNumber(clean->loss) + " → " : "") + formatNumber(attacked.loss);
    if (attacked.has(figure::BoxesLost))
        return text + detectorText(attacked, clean);
    if (lead != figure::Loss && lead != figure::ChangedShare)
        text += changeText(lead, attacked, clean) + (lead == figure::Miou ? miouClassesText(attacked) : "");
    if (lead != figure::Accuracy && attacked.has(figure::ChangedShare))
        text += ", " + formatPercent(attacked[figure::ChangedShare]) + " of the prediction changed";
    return text;
}

/// With several heads, their weighted sum and then each one's own.
std::string figuresText(const Run &run, const Prediction &attacked, const std::optional<Prediction> &clean = {}) {
    if (attacked.otherHeads.empty())
        return headFiguresText(run, attacked, clean);
    std::vector<std::string> parts;
    for (const std::string &head : run.headNames())
        parts.push_back(
            head + ": " +
            headFiguresText(run, attacked.ofHead(head), clean ? std::optional(clean->ofHead(head)) : std::nullopt));
    return (clean ? formatNumber(clean->loss) + " → " : "") + formatNumber(attacked.loss) + " (" + joined(parts, "; ") +
           ")";
}

/// What a detector's loss is limited to, as in ", only car and truck".
std::string boxChoiceText(const JobSpec &spec) {
    const auto part = [&](const char *start, const std::vector<int> &list, Scale scale) {
        return list.empty() ? "" : start + listText(list, scale, spec, " and ");
    };
    return part(", their ", spec.loss.boxParts, Scale::Parts) + part(", only ", spec.loss.classes, Scale::Classes) +
           part(spec.loss.objects.size() == 1 ? ", object " : ", objects ", spec.loss.objects, Scale::Numbers);
}

} // namespace

std::string selectionText(const Selection &selection, const Frame &frame) {
    std::vector<std::string> touched;
    std::ranges::copy_if(frame.cameras, std::back_inserter(touched),
                         [&](const std::string &camera) { return selection.touches(camera); });
    const bool isWhole =
        std::ranges::all_of(touched, [&](const std::string &camera) { return selection.hasWholeView(camera); });
    const std::string prefix = isWhole ? "" : "part of ";
    if (touched.size() == 1)
        return prefix + shortCameraName(touched.front());
    return isWhole && touched.size() == frame.cameras.size() ? "all views"
                                                             : prefix + std::to_string(touched.size()) + " views";
}

std::string modelName(const JobSpec &spec) {
    return spec.card.name.empty() ? std::filesystem::path(spec.model).filename().string() : spec.card.name;
}

std::string partnersText(const JobSpec &spec) {
    std::vector<std::string> names;
    for (const Transfer &other : spec.transfers) {
        if (other.isAttacked)
            names.push_back(modelName({.model = other.model, .card = other.card}));
    }
    return names.empty() ? "" : ", together with " + joined(names, " and ");
}

std::string framesText(int64_t count) { return counted(static_cast<size_t>(count), "frame"); }

std::string deviceLabel(const std::string &device) {
    if (!namesGpu(device))
        return "CPU";
    return device.find("cpu") != std::string::npos ? "CPU or GPU" : "GPU " + device;
}

std::string shardText(const DataSet &frames) {
    return std::to_string(frames.shard) + '/' + std::to_string(frames.shardCount);
}

std::string precisionName(Precision precision) {
    return precision == Precision::Tf32 ? "TF32" : (precision == Precision::Bfloat16 ? "bfloat16" : "float32");
}

std::string shortCameraName(const std::string &camera) {
    if (!camera.starts_with("CAM_") || camera.size() == 4)
        return camera;
    std::string name = lowerCase(camera.substr(4));
    std::ranges::replace(name, '_', ' ');
    return name;
}

std::string jobText(const Job &job) {
    const JobSpec &spec = job.spec;
    const LossSettings &loss = spec.loss;
    const std::string ofObject =
        !spec.object ? "" : (spec.isGradient() ? " of " + spec.object->key.name : " to " + goalText(spec));
    if (spec.object || spec.isLadder()) // Their losses follow from that.
        return workText(spec) + ofObject + ", " + selectionText(spec.selection, job.frame) +
               (spec.frame > 0 ? ", frame " + std::to_string(spec.frame) : "");
    return workText(spec) + ", " + selectionText(spec.selection, job.frame) + partnersText(spec) +
           (spec.aim ? ", aimed" : "") +
           (loss.kind != LossKind::CrossEntropy && loss.kind != LossKind::Detection ? ", " + lossName(spec) : "") +
           boxChoiceText(spec) + (loss.target ? ", to " + classText(spec.leadHead(), *loss.target) : "") +
           (loss.push != Push::None ? ", pushed " + std::string(choiceOf(loss.push).word) : "") +
           (loss.heads.empty() ? "" : ", heads " + headsText(loss.heads)) +
           (loss.vanishing ? ", hiding " + classText(spec.leadHead(), *loss.vanishing) : "") +
           (spec.frame > 0 && !spec.isOnDataSet() ? ", frame " + std::to_string(spec.frame) : "") +
           (spec.split.empty() ? "" : ", split " + spec.split);
}

std::string progressText(const Run &run) {
    if (run.ended)
        return endText(run, *run.ended);
    if (!run.plan)
        return run.job.spec.precision == Precision::Float32 || run.job.spec.stepCount() == 0
                   ? "Loading the model"
                   : "Taking a float32 gradient to compare with";
    if (!run.clean && !run.job.spec.is<task::Gradient>() && !run.job.spec.isOnDataSet())
        return "Predicting on the clean frame";
    if (std::ssize(run.steps) == run.job.stepCount() || run.result)
        return "Finishing";
    const std::optional<double> seconds = run.secondsLeft();
    return underWayText(run) + (seconds ? ", about " + formatDuration(*seconds) + " left" : "");
}

std::string costText(const Run &run) {
    return progressText(run) + ", with a peak of " + formatBytes(run.peakBytes()) + " of " + deviceLabel(run.device()) +
           " memory";
}

std::string effectText(const Run &run) {
    const auto effect = run.effect();
    if (!effect)
        return {};
    const auto &[clean, attacked] = *effect;
    const JobSpec &spec = run.job.spec;
    std::string text = "Loss " + figuresText(run, attacked, clean);
    if (hasSeveralEps(spec))
        text += ", " + atAmountText(spec.attack);
    if (const std::string frames = scoredFramesText(run); !frames.empty())
        text += ", in " + frames + (spec.holdsFramesOut() ? ", held out" : "") +
                (spec.patch && spec.patch->variation > 0 ? ", under unseen pose and light" : "");
    if (!spec.isOnDataSet() && run.result && !run.result->prediction)
        text += ", before the last update";
    if (const std::string reference = referenceText(run); !reference.empty())
        text +=
            (partnersText(spec).empty() ? ". The loss" : ". The loss, a mean" + partnersText(spec).substr(1) + ',') +
            (attacked.head.empty() ? "" : " of " + attacked.head) + " is against " + reference;
    if (const std::string later = run.curve().empty() ? "" : aftermathText(run.curve().back()); !later.empty())
        text += ". " + later.substr(0, later.size() - 1);
    return text + (run.rules() < CurrentRules ? ". The run was made under earlier rules" : "");
}

std::string roundedText(const Run &run) {
    return run.rounded ? "Rounded to 8 bits: loss " + figuresText(run, *run.rounded) : "";
}

std::string checkText(const Run &run) {
    if (!run.warnings.empty())
        return "The check has " + counted(run.warnings.size(), "warning") + ".";
    const std::optional<double> error = run.checked ? run.checked->finiteDifferenceError : std::nullopt;
    return "The model is sound to attack: it is in eval mode, and has a finite gradient in every selected view." +
           (error ? " Finite differences are within " + formatPercent(std::max(*error, 0.001)) + " of it." : "");
}

std::string precisionText(const Run &run) {
    return run.precisionCheck
               ? "In " + precisionName(run.job.spec.precision) + ", " +
                     formatPercent(run.precisionCheck->signAgreement) + " of the gradient's signs agree with float32's"
               : "";
}

std::string cellText(const Figure &row, double value) {
    const auto fixed = [&](int digits) { return QString::number(value, 'f', digits).toStdString(); };
    if (std::isnan(value))
        return {};
    switch (row.unit) {
    case Unit::Count:
        return fixed(0);
    case Unit::Share:
        return formatPercent(value);
    case Unit::Score:
        return fixed(3);
    case Unit::Levels:
        return formatNumber(value * 255) + "/255";
    case Unit::Decibels:
        return std::isinf(value) ? "" : fixed(1) + " dB";
    case Unit::Metres:
        return formatNumber(value) + " m";
    case Unit::Number:
        break;
    }
    return formatNumber(value);
}

std::string nameInSentence(const std::string &label) {
    const bool isWords =
        label.substr(1) == lowerCase(label.substr(1)) && label.find_first_of("0123456789") == std::string::npos;
    return isWords ? lowerCase(label) : label;
}

std::string valueInSentence(const Figure &row, const Prediction &of) {
    return row.unit == Unit::Score ? formatNumber(of[row.key]) : cellText(row, of[row.key]);
}

std::string formatNumber(double value) { return QString::number(value, 'g', 3).toStdString(); }

std::string formatPercent(double share) {
    if (share > 0 && share < 0.0005)
        return "<0.1%";
    const bool isNearAnEnd = (share > 0 && share < 0.095) || (share > 0.99 && share < 1);
    return QString::number((share < 1 ? std::min(share, 0.999) : share) * 100, 'f', isNearAnEnd ? 1 : 0).toStdString() +
           "%";
}

} // namespace blindspot
