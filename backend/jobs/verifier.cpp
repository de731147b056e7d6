#include "jobs/verifier.h"

#include "jobs/run_text.h"

#include <QLocale>

#include <cmath>

namespace blindspot {
namespace {

/// Below this a loss is rounding noise, and a share of it means nothing.
constexpr double NegligibleLoss = 1e-4;

std::string inFull(double value) { return QString::number(value, 'g', QLocale::FloatingPointShortest).toStdString(); }

/// A project keeps nothing of a number that is not finite but that.
bool areSame(double stored, double again) {
    return stored == again || (!std::isfinite(stored) && !std::isfinite(again));
}

/// What was thinned out cannot differ.
template <class T> bool isSameIfKept(const Array<T> &stored, const Array<T> &again) {
    return stored.empty() || stored.bytes() == again.bytes();
}

std::string whatDiffers(const Provenance &stored, const Provenance &now) {
    if (stored.device != "cpu" || now.device != "cpu")
        return "a GPU does not repeat its sums exactly";
    if (stored.build != now.build || stored.torch != now.torch)
        return "it was made with another build";
    if (stored.processor != now.processor)
        return "it was made on another processor";
    return stored.threads != now.threads ? "it was made with another number of threads" : "";
}

} // namespace

Verifier::Verifier(Run stored, std::optional<double> tolerance)
    : stored_(std::move(stored)), tolerance_(tolerance.value_or(DefaultTolerance)),
      demandsBits_(!tolerance && !stored_.provenance.empty()),
      whyNotBits_(tolerance ? "" : "the project does not say what it was made with") {}

void Verifier::requireSame(bool isSame, const std::string &place, const std::string &what) {
    isIdentical_ = isIdentical_ && isSame;
    if (!isSame && demandsBits_ && !hasDiffered())
        difference_ = place + ": " + what;
}

void Verifier::compare(const std::string &place, const Prediction &stored, const Prediction &again, double tolerance) {
    const std::string losses = "the loss is " + inFull(again.loss) + ", and " + inFull(stored.loss) + " is stored";
    requireSame(areSame(stored.loss, again.loss), place, losses);
    requireSame(stored.changedShare == again.changedShare && areSame(stored.miou.value_or(0), again.miou.value_or(0)) &&
                    isSameIfKept(stored.classes, again.classes),
                place, "the prediction is not the stored one");
    if (areSame(stored.loss, again.loss) || hasDiffered())
        return;
    const double deviation = std::abs(again.loss - stored.loss) / std::max(std::abs(stored.loss), NegligibleLoss);
    if (deviation <= tolerance)
        largestDeviation_ = std::max(largestDeviation_, deviation);
    else
        difference_ = place + ": " + losses + ", which is more than " + formatPercent(tolerance) + " apart";
}

void Verifier::compareStep(const Step &again) {
    if (again.index >= std::ssize(stored_.steps))
        return;
    const Step &stored = stored_.steps[static_cast<size_t>(again.index)];
    const std::string place = "step " + std::to_string(again.index + 1);
    const bool isLoose =
        again.index > 0 || stored_.job.spec.device != "cpu" || stored_.job.spec.precision != Precision::Float32;
    compare(place, stored.prediction, again.prediction, isLoose ? tolerance_ : std::min(tolerance_, StartTolerance));
    requireSame(
        (stored.gradientByView.empty() || std::ranges::equal(stored.gradientByView, again.gradientByView, areSame)) &&
            isSameIfKept(stored.gradient.levels, again.gradient.levels),
        place, "the gradient is not the stored one");
    requireSame(isSameIfKept(stored.perturbation.levels, again.perturbation.levels), place,
                "the perturbation is not the stored one");
    if (hasDiffered())
        differingStep_ = again.index + 1;
}

void Verifier::take(const Event &event) {
    if (hasDiffered())
        return;
    if (const auto *now = std::get_if<Provenance>(&event)) {
        for (const Provenance &stored : stored_.provenance) {
            if (demandsBits_)
                whyNotBits_ = whatDiffers(stored, *now);
            demandsBits_ = demandsBits_ && whyNotBits_.empty();
        }
    } else if (const auto *clean = std::get_if<CleanPass>(&event); clean != nullptr && stored_.clean) {
        compare("the clean frame", *stored_.clean, clean->prediction, tolerance_);
    } else if (const auto *step = std::get_if<Step>(&event)) {
        compareStep(*step);
    } else if (const auto *result = std::get_if<Result>(&event); result != nullptr && stored_.result) {
        if (stored_.result->prediction && result->prediction)
            compare("the result", *stored_.result->prediction, *result->prediction, tolerance_);
        requireSame(isSameIfKept(stored_.result->values, result->values), "the result",
                    "its values are not the stored ones");
    } else if (const auto *rounded = std::get_if<RoundedPass>(&event); rounded != nullptr && stored_.rounded) {
        compare("the rounded result", *stored_.rounded, rounded->prediction, tolerance_);
    }
}

std::string Verifier::verdict(RunId id) const {
    const std::string run = "Run " + std::to_string(id);
    const std::string steps = std::to_string(stored_.steps.size()) + (stored_.steps.size() == 1 ? " step" : " steps");
    if (hasDiffered())
        return run + " differs first at " + difference_ + ".";
    if (isIdentical_)
        return run + " is bit-identical in " + steps + (stored_.result ? " and its result." : ".");
    return run + " agrees in " + steps + ", with losses at most " + formatPercent(largestDeviation_) +
           " apart. The tolerance is " + formatPercent(tolerance_) +
           (whyNotBits_.empty() ? "." : ", since " + whyNotBits_ + ".");
}

} // namespace blindspot
