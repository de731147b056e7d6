#include "jobs/run_text.h"

#include "core/text.h"
#include "jobs/settings.h"

#include <QString>

#include <filesystem>

namespace blindspot {
namespace {

std::string endText(const Run &run, const Ended &ended) {
    const std::string steps = counted(run.steps.size(), "step");
    if (ended.outcome == Outcome::Finished)
        return run.job.spec.stepCount() == 0 ? "Ready" : "Finished " + steps + " in " + formatDuration(run.seconds());
    if (ended.outcome == Outcome::Interrupted)
        return "Interrupted after " + steps;
    return (ended.outcome == Outcome::Cancelled ? "Cancelled after " : "Failed after ") + steps;
}

std::string attackText(const AttackSettings &attack) {
    if (attack.isPatch || attack.method == Method::Overlay)
        return methodName(attack);
    const bool isUsual = attack.method == Method::Pgd && attack.norm == Norm::Linf;
    return (isUsual ? "" : methodName(attack) + ", ") + "ε " + formatEps(attack.eps, attack.norm);
}

std::string workText(const JobSpec &spec) {
    if (!spec.dataSet)
        return spec.task == Task::Attack ? attackText(spec.attack) : "Gradient";
    const std::string frames = framesText(spec.dataSet->size()) +
                               (spec.dataSet->shardCount == 0 ? "" : " of shard " + shardText(*spec.dataSet));
    if (spec.task == Task::Gradient)
        return (spec.dataSet->isOfWeights ? "Weights' gradient, " : "Mean gradient, ") + frames;
    return (spec.task == Task::Attack ? "Universal, " : "") + frames + ", " + attackText(spec.attack);
}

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

} // namespace

std::string modelName(const JobSpec &spec) {
    return spec.card.name.empty() ? std::filesystem::path(spec.model).filename().string() : spec.card.name;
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
    return workText(spec) + ", " + selectionText(spec.selection, job.frame) + (spec.aim ? ", aimed" : "") +
           (loss.kind != LossKind::CrossEntropy ? ", " + lossName(spec) : "") +
           (loss.target ? ", to " + classText(spec.card.output, *loss.target) : "") +
           (loss.vanishing ? ", hiding " + classText(spec.card.output, *loss.vanishing) : "") +
           (spec.frame > 0 && !spec.dataSet ? ", frame " + std::to_string(spec.frame) : "");
}

std::string progressText(const Run &run) {
    if (run.ended)
        return endText(run, *run.ended);
    if (!run.plan)
        return run.job.spec.precision == Precision::Float32 || run.job.spec.stepCount() == 0
                   ? "Loading the model"
                   : "Taking a float32 gradient to compare with";
    if (!run.clean && run.job.spec.task != Task::Gradient && !run.job.spec.dataSet)
        return "Predicting on the clean frame";
    const int total = run.job.spec.stepCount();
    if (std::ssize(run.steps) == total || run.result)
        return "Finishing";
    std::string text = "Step " + std::to_string(run.steps.size() + 1) + " of " + std::to_string(total);
    if (const auto seconds = run.secondsLeft())
        text += ", loss " + formatNumber(run.steps.back().prediction.loss) + ", about " + formatDuration(*seconds) +
                " left";
    return text;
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
    std::string text = "Loss " + formatNumber(clean.loss) + " → " + formatNumber(attacked.loss);
    if (clean.miou && attacked.miou)
        text += ", mIoU " + formatNumber(*clean.miou) + " → " + formatNumber(*attacked.miou);
    if (!attacked.isLossAlone())
        text += ", " + formatPercent(attacked.changedShare) + " of the prediction changed";
    if (run.job.spec.dataSet)
        return text + ", over " + framesText(std::lround(run.curve().back().attacked.frames)) +
               (run.isAttack() ? " held out" : "");
    return text + (run.result && !run.result->prediction ? ", before the last update" : "");
}

std::string roundedText(const Run &run) {
    if (!run.rounded)
        return {};
    return "Rounded to 8 bits: loss " + formatNumber(run.rounded->loss) +
           (run.rounded->miou ? ", mIoU " + formatNumber(*run.rounded->miou) : "") +
           (run.rounded->isLossAlone() ? "" : ", " + formatPercent(run.rounded->changedShare) + " changed");
}

std::string checkText(const Run &run) {
    if (!run.warnings.empty())
        return "The check has " + counted(run.warnings.size(), "warning") + ".";
    const std::optional<double> error = run.checked ? run.checked->slopeError : std::nullopt;
    return "The model is sound to attack: it is in eval mode, returns no probabilities, and has a finite gradient in "
           "every selected view." +
           (error ? " Finite differences are within " + formatPercent(*error) + " of it." : "");
}

std::string precisionText(const Run &run) {
    return run.precisionCheck
               ? "In " + precisionName(run.job.spec.precision) + ", " +
                     formatPercent(run.precisionCheck->signAgreement) + " of the gradient's signs agree with float32's"
               : "";
}

std::string formatNumber(double value) { return QString::number(value, 'g', 3).toStdString(); }

std::string formatPercent(double share) {
    const bool isNearAnEnd = (share > 0 && share < 0.095) || (share > 0.99 && share < 1);
    return QString::number((share < 1 ? std::min(share, 0.999) : share) * 100, 'f', isNearAnEnd ? 1 : 0).toStdString() +
           "%";
}

} // namespace blindspot
