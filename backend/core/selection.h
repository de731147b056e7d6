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

/// Any pixels of one view.
struct Mask {
    std::string camera;
    /// The lengths of runs along the rows, in decimal with spaces between: unselected, selected, unselected and so on.
    std::string runs;

    /// `pixels` is zero where it is not selected.
    static Mask of(std::string camera, std::span<const uint8_t> pixels);

    bool operator==(const Mask &) const = default;
    bool liesInside(const Frame &frame) const;
};

/// The pixels that get gradients: the union of whole views, regions and masks.
struct Selection {
    std::vector<std::string> views;
    std::vector<Region> regions;
    std::vector<Mask> masks;

    bool operator==(const Selection &) const = default;
    bool empty() const { return views.empty() && regions.empty() && masks.empty(); }
    bool hasWholeView(const std::string &camera) const;
    bool touches(const std::string &camera) const;
    std::vector<size_t> touchedViews(const Frame &frame) const;
};

/// [height, width]: 1 where a pixel of `camera` is selected, else 0, as beyond the edge of a smaller view.
/// The selection must lie inside the frame.
Array<uint8_t> selectionMask(const Selection &selection, const Frame &frame, const std::string &camera);
/// From 0 to 1.
double selectedShare(const Selection &selection, const Frame &frame, const std::string &camera);

} // namespace blindspot
