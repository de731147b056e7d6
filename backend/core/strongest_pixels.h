#pragma once

#include "core/selection.h"

namespace blindspot {

/// [views, height, width]: the sum of the magnitudes of each pixel's gradient, which is what an L-infinity attack gains
/// from it. `gradient` is [views, 3, height, width].
Array<float> pixelStrengths(const Array<float> &gradient);

/// 1 for that many of the strongest. Pixels with no gradient are never among them.
Array<uint8_t> strongestPixels(const Array<float> &strengths, int64_t count);
/// The same for a share of all pixels, from the gradient itself.
Array<uint8_t> strongestShare(const Array<float> &gradient, double share);

/// `masks` is [views, height, width].
Selection selectionOfMasks(const Array<uint8_t> &masks, const Frame &frame);

} // namespace blindspot
