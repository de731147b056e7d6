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

using Point3 = std::array<double, 3>;

/// To a grid's frame, as far as the calibration knows the way.
Matrix4 lidarToFrame(std::string_view frame, const Calibration &calibration);
Matrix4 inverted(const Matrix4 &matrix);
Point3 applied(const Matrix4 &matrix, const Point3 &point);

struct Ray {
    Point3 origin{};
    Point3 direction{}; ///< For each metre of depth.

    bool operator==(const Ray &) const = default;
    Point3 at(double depth) const {
        return {origin[0] + depth * direction[0], origin[1] + depth * direction[1], origin[2] + depth * direction[2]};
    }
};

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
/// The convex outline of what an image of that size shows of the box. Not the bounds of its corners: a box that passes
/// the camera has some far outside, where the view sees none of it.
std::vector<ImagePoint> outlineIn(const SceneObject &object, const Matrix4 &toImage, Extent image);

/// What a pixel sees. `fromImage` is the inverse of lidarToImage().
Ray rayOf(ImagePoint pixel, const Matrix4 &fromImage);

/// The cells, counted along the rows, whose centres lie in the convex hull of the points, which are shares of the
/// map's width and height. If it is too small to hold any, the one at its middle.
std::vector<int64_t> cellsWithin(const std::vector<ImagePoint> &shares, Extent map);

} // namespace blindspot
