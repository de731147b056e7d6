#pragma once

#include "protocol/scores.h"

namespace blindspot {

/// How long the damage lasts in a sweep whose attack stops within each scene.
struct Aftermath {
    Figure figure; ///< The one that sums up the attack.
    /// For so many frames in a row, the figure stays a tenth or more as far from the clean one as under the attack.
    int frames = 0;
    bool outlastsScenes = false; ///< That is all of them, so it may last longer.
};

/// None if the attack never stopped, or did no damage.
std::optional<Aftermath> aftermathOf(const CurvePoint &point);

/// A sentence, or empty if the attack never stopped.
std::string aftermathText(const CurvePoint &point);

} // namespace blindspot
