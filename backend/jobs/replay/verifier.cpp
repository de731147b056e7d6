#include "jobs/replay/verifier.h"

#include "core/text.h"
#include "jobs/options/settings.h"
#include "jobs/wording/run_text.h"

#include <cmath>
#include <utility>

namespace blindspot {
namespace {

/// Below this a loss is rounding noise, and a share of it means nothing.
constexpr double NegligibleLoss = 1e-4;

/// Projects store NaN and infinity alike as null, so treat them as equal.
bool areSame(double stored, double again) {
    return stored == again || (!std::isfinite(stored) && !std::isfinite(again));
}

double deviationOf(double stored, double again) {
    return areSame(stored, again) ? 0 : std::abs(again - stored) / std::max(std::abs(stored), NegligibleLoss);
}

/// Infinite if their arrays are not of the same sizes.
double relativeDistance(const Result &stored, const Result &again) {
    double apart = stored.arrays.size() == again.arrays.size() ? 0 : INFINITY;
    double size = 0;
    const auto add = [&](const Array<float> &before, const Array<float> &now) {
        apart += before.shape() == now.shape() ? 0 : INFINITY;
        for (size_t at = 0; at < now.elements().size() && !std::isinf(apart); ++at) {
            apart += std::pow(1.0 * now.data()[at] - before.data()[at], 2);
            size += std::pow(1.0 * now.data()[at], 2);
        }
    };
    add(stored.values, again.values);
    for (size_t index = 0; index < std::min(stored.arrays.size(), again.arrays.size()); ++index)
        add(stored.arrays[index].values, again.arrays[index].values);
    return apart == 0 ? 0 : std::sqrt(apart / size);
}

bool keepsToItsBounds(const Array<float> &delta, const Job &job) {
    for (size_t view = 0; view < job.frame.cameras.size(); ++view) {
        const Array<uint8_t> mask = selectionMask(job.spec.selection, job.frame, job.frame.cameras[view]);
        const float *change = delta.slice(view).data();
        for (int channel = 0; channel < 3; ++channel) {
            for (const uint8_t isSelected : mask.elements()) {
                if (!(std::abs(*change++) <= job.spec.attack.eps * isSelected))
                    return false;
            }
        }
    }
    double squares = 0;
    for (size_t view = 0; view < job.frame.cameras.size() && job.spec.attack.norm == Norm::L2; ++view) {
        squares = job.frame.viewClasses.empty() ? squares : 0; // A labelled image has a ball of its own.
        const Array<float> changes = delta.slice(view);
        for (const double change : changes.elements())
            squares += change * change;
        if (std::sqrt(squares) > job.spec.attack.eps * (1 + 1e-6))
            return false;
    }
    return true;
}

/// An array that the project did not keep counts as equal.
template <class T> bool isSameIfKept(const Array<T> &stored, const Array<T> &again) {
    return stored.empty() || stored.bytes() == again.bytes();
}

bool isSamePrediction(const Prediction &stored, const Prediction &again) {
    return std::ranges::all_of(stored.figures, [&](const auto &of) { return areSame(of.second, again[of.first]); }) &&
           isSameIfKept(stored.classes, again.classes) && isSameIfKept(stored.values, again.values) &&
           isSameIfKept(stored.path, again.path) &&
           std::ranges::equal(stored.otherHeads, again.otherHeads, isSamePrediction);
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
      whyNotBits_(tolerance ? "" : "the project does not say what it was made with") {
    if (stored_.isTiled() && stored_.job.spec.isOnDataSet())
        stopDemandingBits("some of its frames were computed in tiles");
}

void Verifier::stopDemandingBits(const std::string &reason) {
    if (std::exchange(demandsBits_, false))
        whyNotBits_ = reason;
}

void Verifier::requireSame(bool isSame, const std::string &place, const std::string &what) {
    isIdentical_ = isIdentical_ && isSame;
    if (!isSame && demandsBits_ && !hasDiffered())
        difference_ = place + ": " + what;
}

void Verifier::compare(const std::string &place, const Prediction &stored, const Prediction &again, double tolerance) {
    const std::string losses =
        "the loss is " + shortestText(again.loss) + ", and " + shortestText(stored.loss) + " is stored";
    requireSame(areSame(stored.loss, again.loss), place, losses);
    requireSame(isSamePrediction(stored, again), place, "the prediction is not the stored one");
    if (areSame(stored.loss, again.loss) || hasDiffered())
        return;
    const double deviation = deviationOf(stored.loss, again.loss);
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
    compare(place, stored.prediction, again.prediction, again.index > 0 ? tolerance_ : onePassTolerance());
    requireSame(
        (stored.gradientByView.empty() || std::ranges::equal(stored.gradientByView, again.gradientByView, areSame)) &&
            isSameIfKept(stored.gradient.levels, again.gradient.levels),
        place, "the gradient is not the stored one");
    requireSame(isSameIfKept(stored.perturbation.levels, again.perturbation.levels), place,
                "the perturbation is not the stored one");
    if (hasDiffered())
        differingStep_ = again.index + 1;
}

void Verifier::compareTrial(const Trial &again) {
    const auto stored = std::ranges::find(stored_.trials, again.index, &Trial::index);
    if (stored == stored_.trials.end())
        return;
    const std::string place = "trial " + std::to_string(again.index + 1);
    requireSame(stored->isFooled == again.isFooled, place, again.isFooled ? "it fools now" : "it no longer fools");
    if (stored->isFooled == again.isFooled) // One that fools stops early, so the two losses would be of other steps.
        compare(place, stored->prediction, again.prediction, tolerance_);
}

/// Another budget may leave out other modules, or take tiles, so bits are never demanded.
void Verifier::compareActivations(const Activations &stored, const Activations &again) {
    for (const ModuleChange &change : again.modules) {
        const auto known = std::ranges::find(stored.modules, change.name, &ModuleChange::name);
        if (known != stored.modules.end() && !hasDiffered() &&
            std::max(deviationOf(known->attack, change.attack), deviationOf(known->noise, change.noise)) > tolerance_)
            difference_ = "the activations: those of " + change.name + " change by " + formatNumber(change.attack) +
                          ", and " + formatNumber(known->attack) + " is stored";
    }
}

double Verifier::onePassTolerance() const {
    return isOnCpu_ && stored_.job.spec.precision == Precision::Float32 ? std::min(tolerance_, OnePassTolerance)
                                                                        : tolerance_;
}

void Verifier::compareTransfers(const std::vector<CurvePoint> &stored, const std::vector<CurvePoint> &again) {
    for (size_t model = 0; model < std::min(stored.size(), again.size()); ++model)
        compare("the transfer to model " + std::to_string(model + 1), predictionOf(stored[model].attacked),
                predictionOf(again[model].attacked), tolerance_);
}

void Verifier::compareResult(const Result &stored, const Result &again) {
    if (stored.prediction && again.prediction)
        compare("the result", *stored.prediction, *again.prediction, tolerance_);
    const auto areIdentical = [](const NamedArray &one, const NamedArray &other) {
        return isSameIfKept(one.values, other.values);
    };
    requireSame(isSameIfKept(stored.values, again.values) &&
                    std::ranges::equal(stored.arrays, again.arrays, areIdentical),
                "the result", "its values are not the stored ones");
    for (size_t point = 0; point < std::min(stored.curve.size(), again.curve.size()); ++point) {
        compare("the figures over all frames", predictionOf(stored.curve[point].attacked),
                predictionOf(again.curve[point].attacked), tolerance_);
        compareTransfers(stored.curve[point].transfers, again.curve[point].transfers);
    }
    if (isIdentical_ || hasDiffered())
        return;
    if (stored_.isAttack() && !keepsToItsBounds(stored.values, stored_.job))
        difference_ = "the result: the stored perturbation passes eps or leaves the selection";
    else if (!stored_.isAttack() && !(relativeDistance(stored, again) <= tolerance_))
        difference_ = "the result: the stored gradient is more than " + formatPercent(tolerance_) + " from this one";
}

/// The stored pixels are the clean ones plus the perturbation up to rounding only, so bits are never demanded.
void Verifier::audit(const Prediction &stored, const Prediction &scored) {
    const double scoreTolerance = std::max(tolerance_ / 10, 0.01);
    const bool holds =
        deviationOf(stored.loss, scored.loss) <= std::max(onePassTolerance(), OnePassTolerance) &&
        (areSame(stored[figure::ChangedShare], scored[figure::ChangedShare]) ||
         std::abs(stored[figure::ChangedShare] - scored[figure::ChangedShare]) <= scoreTolerance) &&
        (stored_.rules() < CurrentRules || !(std::abs(stored[figure::Miou] - scored[figure::Miou]) > scoreTolerance));
    if (!holds && !isIdentical_)
        difference_ = "the result: the stored perturbation gives a loss of " + formatNumber(scored.loss) +
                      " and changes " + formatPercent(scored[figure::ChangedShare]) +
                      ", which are not the stored figures";
}

void Verifier::compareProvenance(const Provenance &now) {
    isOnCpu_ = now.device == "cpu" && !namesGpu(stored_.device());
    for (const Provenance &stored : stored_.provenance) {
        isOnCpu_ = isOnCpu_ && stored.device == "cpu";
        if (demandsBits_)
            whyNotBits_ = whatDiffers(stored, now);
        demandsBits_ = demandsBits_ && whyNotBits_.empty();
    }
}

void Verifier::take(const Event &event) {
    if (hasDiffered())
        return;
    if (const auto *now = std::get_if<Provenance>(&event)) {
        compareProvenance(*now);
    } else if (const auto *note = std::get_if<Note>(&event);
               note != nullptr && note->code == Note::Tiles && !stored_.isTiled()) {
        stopDemandingBits("this budget needs tiles, and the run had none");
    } else if (const auto *clean = std::get_if<CleanPass>(&event); clean != nullptr && stored_.clean) {
        compare("the clean frame", *stored_.clean, clean->prediction, onePassTolerance());
    } else if (const auto *step = std::get_if<Step>(&event)) {
        compareStep(*step);
    } else if (const auto *trial = std::get_if<Trial>(&event)) {
        compareTrial(*trial);
    } else if (const auto *transferred = std::get_if<Transferred>(&event)) {
        compareTransfers(stored_.transferred, transferred->scores);
    } else if (const auto *traced = std::get_if<Activations>(&event)) {
        compareActivations(stored_.activations.value_or(Activations()), *traced);
    } else if (const auto *result = std::get_if<Result>(&event); result != nullptr && stored_.result) {
        compareResult(*stored_.result, *result);
    } else if (const auto *scored = std::get_if<AuditPass>(&event);
               scored != nullptr && stored_.keptPrediction() != nullptr) {
        audit(*stored_.keptPrediction(), scored->prediction);
    } else if (const auto *rounded = std::get_if<RoundedPass>(&event); rounded != nullptr && stored_.rounded) {
        compare("the rounded result", *stored_.rounded, rounded->prediction, tolerance_);
    } else if (const auto *noise = std::get_if<NoisePass>(&event); noise != nullptr && stored_.noise) {
        compare("the noise", *stored_.noise, noise->prediction, tolerance_);
    }
}

std::string Verifier::verdict(RunId id) const {
    const std::string run = "Run " + std::to_string(id);
    const std::string steps = (stored_.trials.empty() ? "" : counted(stored_.trials.size(), "trial") + ", ") +
                              counted(stored_.steps.size(), "step");
    if (hasDiffered())
        return run + " differs first at " + difference_ + "." +
               (stored_.rules() < CurrentRules
                    ? " It was made under an earlier release's rules for attacks and figures; run it again."
                    : "");
    if (isIdentical_)
        return run + " is bit-identical in " + steps + (stored_.result ? " and its result." : ".");
    return run + " agrees in " + steps + ", with losses at most " + formatPercent(largestDeviation_) +
           " apart. The tolerance is " + formatPercent(tolerance_) +
           (whyNotBits_.empty() ? "." : ", since " + whyNotBits_ + ".");
}

} // namespace blindspot
