#pragma once

#include "core/frame.h"
#include "protocol/events.h"

#include <ATen/core/Tensor.h>

namespace blindspot {

/// Collects a Heatmap one view at a time. Views that are not filled in stay at zero.
class HeatmapBuilder {
public:
    HeatmapBuilder(const Frame &frame, at::Device device);

    int cellPixels() const { return cellPixels_; }
    /// The view's cells to fill in: float32 [rows, columns], on the device.
    at::Tensor cellsOf(size_t view) const { return cells_[static_cast<int64_t>(view)]; }

    /// `top` is the value of the brightest level.
    Heatmap finish(double top) const;
    double strongest() const { return cells_.max().item<double>(); }
    /// Up to the strongest cell, with levels that lie closer together near zero, where most cells of a gradient are.
    Heatmap finishWideRange() const;

private:
    int cellPixels_;
    at::Tensor cells_;
};

} // namespace blindspot
