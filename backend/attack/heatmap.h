#pragma once

#include "protocol/events.h"

#include <ATen/core/Tensor.h>

namespace blindspot {

/// Reduces per-pixel quantities, one view at a time, to a Heatmap. Views that are not added stay at zero.
class HeatmapBuilder {
public:
    HeatmapBuilder(size_t views, int height, int width);

    /// Each cell shows the largest magnitude in it, so that thin, strong gradients stay visible.
    void addLargest(size_t view, const at::Tensor &values);
    /// Each cell shows the magnitude of its mean, averaged over the channels. An L-infinity attack soon has every
    /// pixel at the bound, so this shows where they push the same way.
    void addMean(size_t view, const at::Tensor &values);

    /// `top` is the value of the brightest level.
    Heatmap finish(double top) const;
    /// With all but the strongest 0.5% of the non-zero cells below the brightest level.
    Heatmap finishClipped() const;

private:
    int cellPixels_;
    at::Tensor cells_;
};

} // namespace blindspot
