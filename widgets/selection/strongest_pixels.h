#pragma once

#include "core/array.h"

namespace blindspot {

/// [views, height, width]: 1 for the `share` of all pixels whose gradient has the largest sum of magnitudes, which is
/// what an L-infinity attack gains from a pixel. Pixels with no gradient are never among them.
/// `gradient` is [views, 3, height, width].
Array<uint8_t> strongestPixels(const Array<float> &gradient, double share);

} // namespace blindspot
