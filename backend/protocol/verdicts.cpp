#include "protocol/verdicts.h"

namespace blindspot {

void compareWithNoise(const JobSpec &spec, const CurvePoint &scores, const EventSink &report) {
    if (spec.attack.isCorruption()) // It is not meant to beat noise.
        return;
    constexpr double LeastLead = 1.1;
    const double clean = predictionOf(scores.clean).loss;
    const double byAttack = predictionOf(scores.attacked).loss - clean;
    const double byNoise = predictionOf(scores.noise).loss - clean;
    // Noise lowers a loss as readily as it raises it.
    if (scores.eps > 0 && scores.attacked[total::FooledFrames] < scores.attacked.frames() &&
        byAttack <= LeastLead * std::abs(byNoise))
        report(Warning{Warning::NoBetterThanNoise,
                       "The attack did no better than random noise of its size, so its figures say little about "
                       "robustness; take more steps or another loss, and check the model for masked gradients."});
}

Warning skippedFrameWarning(const FrameScore &skipped) {
    return {"frame-skipped", "Frames that cannot be used are left out of the figures. One is frame " +
                                 std::to_string(skipped.frame) + ": " + skipped.problem};
}

std::string noUsableFrameText(const std::string &firstProblem) { return "No frame could be used. " + firstProblem; }

} // namespace blindspot
