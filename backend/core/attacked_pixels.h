#pragma once

#include "core/frame.h"

namespace blindspot {

/// Eps as a float, rounded down.
float largestChangeWithin(double eps);

/// How many steps of an 8-bit value fit into eps.
int wholeLevelsWithin(double eps);

/// The 8-bit value nearest to `clean` plus `change` that is no more than `wholeLevels` from `clean`.
uint8_t attackedLevel(uint8_t clean, float change, int wholeLevels);

/// The frame plus `delta` as [views, height, width, 3], rounded to the nearest 8-bit values inside the eps-ball.
Array<uint8_t> attackedPixels(const Frame &frame, const Array<float> &delta, double eps);

} // namespace blindspot
