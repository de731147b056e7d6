#pragma once

#include "core/frame.h"

#include <optional>

namespace blindspot {

/// Eps as a float, rounded down.
float largestChangeWithin(double eps);

float largestMagnitude(const Array<float> &values);

/// How many steps of an 8-bit value fit into eps.
int wholeLevelsWithin(double eps);

/// How a perturbation becomes whole 8-bit levels without leaving its ball.
struct Rounding {
    int wholeLevels = 255; ///< The most that a value may move.
    /// For an L2 ball, which rounding to the nearest can leave: the fraction of a level from which a change grows.
    std::optional<float> upFrom;
};

uint8_t attackedLevel(uint8_t clean, float change, const Rounding &rounding);

/// The frame plus `delta` as [views, height, width, 3].
Array<uint8_t> attackedPixels(const Frame &frame, const Array<float> &delta, const Rounding &rounding);

} // namespace blindspot
