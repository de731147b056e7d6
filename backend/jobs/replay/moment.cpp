#include "jobs/replay/moment.h"

#include <cmath>
#include <numeric>
#include <ranges>

namespace blindspot {

Array<float> Moment::perturbation() const {
    if (rebuilt != nullptr)
        return rebuilt->result.values;
    return !stepIndex && run->result && run->isAttack() ? run->result->values : Array<float>();
}

Array<float> Moment::gradient() const {
    if (rebuilt != nullptr)
        return rebuilt->gradient;
    return !stepIndex && run->result && !run->isAttack() ? run->result->values : Array<float>();
}

const Step *Moment::step() const {
    if (rebuilt != nullptr)
        return &rebuilt->step;
    const auto count = std::clamp<int64_t>(stepIndex ? *stepIndex + 1 : INT64_MAX, 0, std::ssize(run->steps));
    for (const Step &step : std::span(run->steps).first(static_cast<size_t>(count)) | std::views::reverse) {
        if (step.hasPictures())
            return &step;
    }
    return nullptr;
}

std::vector<double> Moment::gradientShares() const {
    const Job &job = run->job;
    std::vector<double> shares = step() != nullptr ? step()->gradientByView : std::vector<double>();
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    for (size_t view = 0; view < shares.size(); ++view)
        shares[view] = job.spec.selection.touches(job.frame.cameras[view]) ? shares[view] / total : NAN;
    return total > 0 && std::isfinite(total) ? shares : std::vector<double>();
}

const Prediction *Moment::clean() const {
    if (run->clean)
        return &*run->clean;
    return run->latestPrediction() == nullptr || run->job.spec.isOnDataSet() ? knownClean : nullptr;
}

const Prediction *Moment::attacked() const {
    if (!run->isAttack())
        return nullptr;
    if (rebuilt != nullptr && rebuilt->result.prediction)
        return &*rebuilt->result.prediction;
    if (!stepIndex && run->keptPrediction() != nullptr)
        return run->keptPrediction();
    if (run->preview && run->steps.empty()) // A search's steps come when it ends.
        return &run->preview->prediction;
    // The steps of a universal perturbation are on other frames.
    return step() != nullptr && run->isAttackOnFrame() ? &step()->prediction : nullptr;
}

const Step *Moment::predictedStep() const {
    const Step *nearest = step();
    return nearest != nullptr && attacked() == &nearest->prediction ? nearest : nullptr;
}

std::optional<Run> Moment::stepAsRun() const {
    if (isAtResult() || (rebuilt == nullptr && predictedStep() == nullptr))
        return {};
    return Run{.job = run->job,
               .provenance = run->provenance,
               .clean = run->clean,
               .result = Result{.prediction = *attacked()},
               .rounded = rebuilt != nullptr ? rebuilt->rounded : std::nullopt};
}

} // namespace blindspot
