#pragma once

#include "engine/kernel.h"

namespace blindspot {

struct Speed {
    double flopsPerSecond = 0;
    double bytesPerSecond = 0;

    double secondsFor(const Work &work) const { return work.flops / flopsPerSecond + work.bytes / bytesPerSecond; }
};

/// Ranks work the same on every machine, so that a budget always gives the same plan.
constexpr Speed NominalSpeed{300e9, 20e9};

/// Times a convolution and a sum on the device, which takes a fraction of a second. Their tensors keep within
/// `roomBytes`.
Speed measureSpeed(at::Device device, at::ScalarType type, int64_t roomBytes);

} // namespace blindspot
