#pragma once

#include "protocol/events.h"
#include "widgets/common/colour_maps.h"
#include "widgets/common/pyramid.h"

#include <array>

namespace blindspot {

/// A heatmap, with what it takes to colour it.
struct Heat {
    Heatmap map;
    Pooling pooling = Pooling::Largest;
    bool isSigned = false; ///< Level 128 is then zero, and 1 and 255 are -top and top.
    std::array<int64_t, 256> histogram{};

    Heat() = default;
    Heat(Heatmap heatmap, Pooling pooledBy, bool hasSigns = false);

    bool empty() const { return map.levels.empty(); }
    double valueOf(int level) const;
    /// The magnitude that `percent` of the cells that are not zero stay within, over all views.
    double percentile(double percent) const;
    /// The premultiplied colour of each level, on a scale that ends at `limit`.
    QList<QRgb> levelColours(ColourMap colourMap, double limit, double opacity) const;
};

// From results, which are [views, 3, height, width]. These take a while.

/// For each pixel, the channel whose gradient is strongest.
Heat gradientHeat(const Array<float> &gradient, bool isSigned);
/// For each pixel, the mean change of its channels.
Heat signedPerturbationHeat(const Array<float> &delta, double eps);
/// As a step's: the magnitude of each cell's mean change, averaged over the channels.
Heat perturbationHeat(const Array<float> &delta, double eps, int cellPixels);
/// Mid-grey plus `gain` times the perturbation, shaped as Frame::pixels.
Array<uint8_t> amplifiedPixels(const Array<float> &delta, double gain);

} // namespace blindspot
