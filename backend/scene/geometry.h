#pragma once

#include "core/frame.h"

#include <array>

namespace blindspot {

/// Row by row.
using Matrix4 = std::array<double, 16>;

/// Takes (x, y, z, 1) in the lidar's frame to (u d, v d, d, 1), where (u, v) is a pixel of the view and d its depth.
Matrix4 lidarToImage(const Calibration &calibration, size_t view);
/// The same from "lidar" or "ego".
Matrix4 frameToImage(std::string_view frame, const Calibration &calibration, size_t view);

struct ImagePoint {
    double x = 0;
    double y = 0;
};

using ImageLine = std::array<ImagePoint, 2>;

/// What is behind the near plane is cut off, and the rest may lie outside the image.
std::optional<ImageLine> visibleLine(std::span<const double, 3> from, std::span<const double, 3> to,
                                     const Matrix4 &toImage);
/// A box as one view sees it. Two of its corners share an edge if their places among the eight differ in one bit.
std::vector<ImageLine> visibleEdges(const SceneObject &object, const Matrix4 &toImage);

} // namespace blindspot
