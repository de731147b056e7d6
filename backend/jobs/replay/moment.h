#pragma once

#include "jobs/replay/replay.h"

namespace blindspot {

/// A place on a run's timeline.
struct Moment {
    const Run *run = nullptr;
    std::optional<int> stepIndex;           ///< Without one, as far as the run has got.
    const Prediction *knownClean = nullptr; ///< Shown until the run has a clean prediction of its own.
    const RebuiltStep *rebuilt = nullptr;   ///< Only if it is this run's, and this step.

    bool isAtResult() const { return !stepIndex && run->result; }
    /// These two are [views, 3, height, width], or empty where only heatmaps are kept.
    Array<float> perturbation() const;
    Array<float> gradient() const;
    /// Shaped as Frame::pixels: an attack's newest, while it runs and the moment follows it. Otherwise empty.
    Array<uint8_t> livePixels() const { return run->preview && !stepIndex ? run->preview->pixels : Array<uint8_t>(); }
    Rounding rounding() const { return rebuilt != nullptr ? run->roundingOf(&rebuilt->result) : run->rounding(); }
    /// The nearest step up to here that has its pictures, or null.
    const Step *step() const;
    /// Each view's share of that step's gradient, or NaN where none was taken. Empty if there is no gradient to share.
    std::vector<double> gradientShares() const;
    const Prediction *clean() const;
    /// Null unless the run is an attack that has taken a step.
    const Prediction *attacked() const;
    /// The step whose prediction that is, made before its update. Null if it is of a result or a rebuilt step.
    const Step *predictedStep() const;
    /// A run whose result has this moment's figures, if those are a step's and not the run's own.
    std::optional<Run> stepAsRun() const;
};

} // namespace blindspot
