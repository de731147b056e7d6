#include "jobs/run_text.h"

#include "core/text.h"

#include <QString>

namespace blindspot {
namespace {

std::string endText(const Run &run, const Ended &ended) {
    const std::string steps = std::to_string(run.steps.size()) + (run.steps.size() == 1 ? " step" : " steps");
    if (ended.outcome == Outcome::Finished)
        return run.job.spec.stepCount() == 0 ? "Ready" : "Finished " + steps + " in " + formatDuration(run.seconds());
    if (ended.outcome == Outcome::Interrupted)
        return "Interrupted after " + steps;
    return (ended.outcome == Outcome::Cancelled ? "Cancelled after " : "Failed after ") + steps;
}

} // namespace

std::string deviceLabel(const std::string &device) { return device == "cpu" ? "CPU" : "GPU " + device; }

std::string shortCameraName(const std::string &camera) {
    if (!camera.starts_with("CAM_") || camera.size() == 4)
        return camera;
    std::string name = lowerCase(camera.substr(4));
    std::ranges::replace(name, '_', ' ');
    return name;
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

std::string jobText(const Job &job) {
    const JobSpec &spec = job.spec;
    return (spec.task == Task::Attack ? "ε " + formatPixelAmount(spec.attack.eps) : "Gradient") + ", " +
           selectionText(spec.selection, job.frame) + (spec.aim ? ", aimed" : "") +
           (spec.frame > 0 ? ", frame " + std::to_string(spec.frame) : "");
}

std::string progressText(const Run &run) {
    if (run.ended)
        return endText(run, *run.ended);
    if (!run.plan)
        return run.job.spec.precision == Precision::Float32 || run.job.spec.stepCount() == 0
                   ? "Loading the model"
                   : "Taking a float32 gradient to compare with";
    if (!run.clean && run.job.spec.task != Task::Gradient)
        return "Predicting on the clean frame";
    const int total = run.job.spec.stepCount();
    if (std::ssize(run.steps) == total)
        return "Finishing";
    std::string text = "Step " + std::to_string(run.steps.size() + 1) + " of " + std::to_string(total);
    if (const auto seconds = run.secondsLeft())
        text += ", loss " + formatNumber(run.steps.back().prediction.loss) + ", about " + formatDuration(*seconds) +
                " left";
    return text;
}

std::string effectText(const Run &run) {
    const Prediction *attacked = run.latestPrediction();
    if (attacked == nullptr || !run.clean || run.job.spec.task != Task::Attack)
        return {};
    std::string text = "Loss " + formatNumber(run.clean->loss) + " → " + formatNumber(attacked->loss);
    if (run.clean->miou && attacked->miou)
        text += ", mIoU " + formatNumber(*run.clean->miou) + " → " + formatNumber(*attacked->miou);
    return text +
           (attacked->isLossAlone() ? ""
                                    : ", " + formatPercent(attacked->changedShare) + " of the prediction changed") +
           (run.result && !run.result->prediction ? ", before the last update" : "");
}

std::string roundedText(const Run &run) {
    if (!run.rounded)
        return {};
    return "Rounded to 8 bits: loss " + formatNumber(run.rounded->loss) +
           (run.rounded->miou ? ", mIoU " + formatNumber(*run.rounded->miou) : "") +
           (run.rounded->isLossAlone() ? "" : ", " + formatPercent(run.rounded->changedShare) + " changed");
}

std::string precisionText(const Run &run) {
    return run.precisionCheck ? "In bfloat16, " + formatPercent(run.precisionCheck->signAgreement) +
                                    " of the gradient's signs agree with float32's"
                              : "";
}

std::string formatNumber(double value) { return QString::number(value, 'g', 3).toStdString(); }

std::string formatPercent(double share) {
    const bool isNearAnEnd = (share > 0 && share < 0.095) || (share > 0.99 && share < 1);
    return QString::number((share < 1 ? std::min(share, 0.999) : share) * 100, 'f', isNearAnEnd ? 1 : 0).toStdString() +
           "%";
}

} // namespace blindspot
