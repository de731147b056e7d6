#include "widgets/views/result_pictures.h"

#include "jobs/attacked_pixels.h"

namespace blindspot {
namespace {

constexpr size_t MostEntries = 6;

} // namespace

ResultPictures::Made ResultPictures::get(const Run &run, Kind kind, int gain) {
    if (!run.result)
        return {};
    const Array<float> values = run.result->values;
    const auto found = std::ranges::find_if(entries_, [&](const Entry &entry) {
        return entry.values.data() == values.data() && entry.kind == kind && entry.gain == gain;
    });
    if (found != entries_.end()) {
        entries_.splice(entries_.begin(), entries_, found);
        return found->made;
    }
    if (isBusy()) // By the time that it is free, what is wanted may be something else.
        return {};
    const int cellPixels = run.steps.empty() ? 1 : run.steps.back().perturbation.cellPixels;
    const auto make = [values, kind, gain, cellPixels, frame = run.job.frame, eps = run.job.spec.attack.eps,
                       task = run.job.spec.task]() -> Made {
        if (task == Task::Gradient)
            return {{}, gradientHeat(values, kind == Kind::SignedHeat)};
        if (kind == Kind::Attacked)
            return {attackedPixels(frame, values, eps), {}};
        if (kind == Kind::Amplified)
            return {amplifiedPixels(values, gain), {}};
        return {{},
                kind == Kind::Heat ? perturbationHeat(values, eps, std::max(cellPixels, 1))
                                   : signedPerturbationHeat(values, eps)};
    };
    background_.run(make, [this, values, kind, gain](const Made &made) {
        entries_.push_front({values, kind, gain, made});
        entries_.resize(std::min(entries_.size(), MostEntries));
        Q_EMIT ready();
    });
    return {};
}

} // namespace blindspot
