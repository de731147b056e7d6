#pragma once

#include "core/frame.h"

#include <array>

namespace blindspot {

/// Row by row.
using Matrix4 = std::array<double, 16>;

/// Takes (x, y, z, 1) in the lidar's frame to (u d, v d, d, 1), where (u, v) is a pixel of the view and d its depth.
Matrix4 lidarToImage(const Calibration &calibration, size_t view);

struct ImagePoint {
    double x = 0;
    double y = 0;
};

/// A box as one view sees it. What is behind the near plane is cut off, and the rest may lie outside the image.
/// Two of an object's corners share an edge if their places among the eight differ in one bit.
std::vector<std::array<ImagePoint, 2>> visibleEdges(const SceneObject &object, const Matrix4 &lidarToImage);

} // namespace blindspot
