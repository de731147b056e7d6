#pragma once

#include "attack/heads/head.h"

namespace blindspot {

/// The depths that one view's map is compared with, and where in the map they lie.
struct DepthPoints {
    at::Tensor depths; ///< [points], in metres, as doubles.
    at::Tensor across; ///< These two are shares of the map's width and height.
    at::Tensor down;
    at::Tensor cells; ///< If the points are cells of the map, their places in it.

    int64_t count() const { return depths.defined() ? depths.numel() : 0; }
    void moveTo(at::Device device);
    /// What a map of [1, 1, rows, columns] has at the points. Between cells it is bilinear, as if the map had been
    /// resized to the image.
    at::Tensor valuesIn(const at::Tensor &map) const;
};

/// By view: each pixel of the source image that a lidar point falls in, with the nearest's distance along the camera's
/// axis. Only those within the card's crop and range count. Empty if the frame lacks points or calibration.
std::vector<DepthPoints> lidarDepths(const Frame &frame, const Card &card);

/// The cells of a view's map, [rows, columns] in metres, that show the image and lie within the card's range.
DepthPoints cellDepths(const at::Tensor &depths, const Card &card, Extent image);

} // namespace blindspot
