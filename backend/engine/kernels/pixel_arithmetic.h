#pragma once

#include "engine/kernels/both_sides.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdint>

// What an attack does to one colour value.
namespace blindspot::pixel {

struct Screened {
    float value;
    bool wasFinite;
};

/// Zero unless it is selected and finite.
BLINDSPOT_BOTH_SIDES inline Screened screened(float gradient, bool isSelected) {
    const float selected = isSelected ? gradient : 0.0F;
    const bool isFinite = std::fabs(selected) <= FLT_MAX;
    return {isFinite ? selected : 0.0F, isFinite};
}

BLINDSPOT_BOTH_SIDES inline float fromLevel(uint8_t level) { return static_cast<float>(level) / 255; }

/// Along the gradient's sign, then back to within eps of the clean value and within [0, 1].
BLINDSPOT_BOTH_SIDES inline float stepped(float value, float gradient, float clean, float stepSize, float eps) {
    const float moved = value + (gradient > 0 ? stepSize : 0.0F) - (gradient < 0 ? stepSize : 0.0F);
    const float lowest = std::max(clean - eps, 0.0F);
    const float highest = std::min(clean + eps, 1.0F);
    return std::min(std::max(moved, lowest), highest);
}

/// A heatmap's cell, from the sums of each channel's changes over its pixels.
BLINDSPOT_BOTH_SIDES inline float meanChange(float red, float green, float blue, int64_t pixels) {
    return (std::fabs(red) + std::fabs(green) + std::fabs(blue)) / static_cast<float>(3 * pixels);
}

} // namespace blindspot::pixel
