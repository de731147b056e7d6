#pragma once

#include "jobs/run.h"

namespace blindspot {

/// A place on a run's timeline.
struct Moment {
    const Run *run = nullptr;
    std::optional<int> stepIndex;           ///< Without one, as far as the run has got.
    const Prediction *knownClean = nullptr; ///< Stands in until the run has predicted anything itself.

    bool isAtResult() const { return !stepIndex && run->result; }
    /// The nearest step up to here that has its pictures, or null.
    const Step *step() const;
    const Prediction *clean() const;
    /// Null unless the run is an attack that has taken a step.
    const Prediction *attacked() const;
};

} // namespace blindspot
