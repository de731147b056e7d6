#pragma once

#include "core/frame.h"

namespace blindspot {

/// A rectangle of one view, in source-image pixels.
struct Region {
    std::string camera;
    int x = 0;
    int y = 0;
    int width = 0;
    int height = 0;

    bool operator==(const Region &) const = default;
    bool liesInside(const Frame &frame) const;
};

/// The pixels that get gradients: the union of whole views and regions.
struct Selection {
    std::vector<std::string> views;
    std::vector<Region> regions;

    bool operator==(const Selection &) const = default;
    bool empty() const { return views.empty() && regions.empty(); }
    bool hasWholeView(const std::string &camera) const;
    bool touches(const std::string &camera) const;
};

/// [height, width]: 1 where a pixel of `camera` is selected, else 0. The selection must lie inside the frame.
Array<uint8_t> selectionMask(const Selection &selection, const Frame &frame, const std::string &camera);

/// The selected share of all the frame's pixels, from 0 to 1.
double selectedShare(const Selection &selection, const Frame &frame);

} // namespace blindspot
