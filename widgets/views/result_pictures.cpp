#include "widgets/views/result_pictures.h"

#include "core/attacked_pixels.h"

namespace blindspot {
namespace {

constexpr size_t MostEntries = 6;

} // namespace

ResultPictures::Made ResultPictures::get(const Moment &moment, Kind kind, int variant) {
    const Run &run = *moment.run;
    const Array<float> values = kind == Kind::GradientHeat ? moment.gradient() : moment.perturbation();
    if (values.empty())
        return {kind == Kind::Attacked ? moment.livePixels() : Array<uint8_t>()};
    const auto found = std::ranges::find_if(entries_, [&](const Entry &entry) {
        return entry.values.data() == values.data() && entry.kind == kind && entry.variant == variant;
    });
    if (found != entries_.end()) {
        entries_.splice(entries_.begin(), entries_, found);
        return found->made;
    }
    if (isBusy()) // By the time that it is free, what is wanted may be something else.
        return {};
    const int cellPixels = run.steps.empty() ? 1 : run.steps.back().perturbation.cellPixels;
    const auto make = [values, kind, variant, cellPixels, frame = run.job.frame, attack = run.job.spec.attack,
                       rounding = moment.rounding()]() -> Made {
        if (kind == Kind::GradientHeat)
            return {{}, gradientHeat(values, variant != 0)};
        if (kind == Kind::Attacked)
            return {attackedPixels(frame, values, rounding), {}};
        if (kind == Kind::Amplified)
            return {amplifiedPixels(values, variant), {}};
        const double eps = attack.norm == Norm::L2 ? largestMagnitude(values) : attack.eps;
        return {{},
                variant == 0 ? perturbationHeat(values, eps, std::max(cellPixels, 1))
                             : signedPerturbationHeat(values, eps)};
    };
    background_.run(make, [this, values, kind, variant](const Made &made) {
        entries_.push_front({values, kind, variant, made});
        entries_.resize(std::min(entries_.size(), MostEntries));
        Q_EMIT ready();
    });
    return {};
}

} // namespace blindspot
