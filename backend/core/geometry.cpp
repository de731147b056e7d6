#include "core/geometry.h"

namespace blindspot {
namespace {

constexpr double NearPlane = 0.1;

/// A pixel times its depth, and the depth. Straight lines stay straight in these terms.
using Scaled = std::array<double, 3>;

Scaled scaledCorner(const SceneObject &object, size_t corner, const Matrix4 &matrix) {
    const auto point = std::span(object.corners).subspan(corner * 3, 3);
    Scaled scaled{};
    for (size_t row = 0; row < 3; ++row)
        scaled[row] = std::inner_product(point.begin(), point.end(), &matrix[row * 4], matrix[row * 4 + 3]);
    return scaled;
}

/// The pixel of `end`, or if that is too near, of where the line to `other` comes through the near plane.
ImagePoint pixelOf(const Scaled &end, const Scaled &other) {
    const double along = end[2] < NearPlane ? (NearPlane - end[2]) / (other[2] - end[2]) : 0;
    const double depth = std::max(end[2], NearPlane);
    return {(end[0] + along * (other[0] - end[0])) / depth, (end[1] + along * (other[1] - end[1])) / depth};
}

} // namespace

Matrix4 lidarToImage(const Calibration &calibration, size_t view) {
    const auto intrinsics = calibration.intrinsics.elements().subspan(view * 9, 9);
    const auto toCamera = calibration.lidarToCamera.elements().subspan(view * 16, 16);
    Matrix4 product{};
    for (size_t cell = 0; cell < 12; ++cell) {
        for (size_t term = 0; term < 3; ++term)
            product[cell] += intrinsics[cell / 4 * 3 + term] * toCamera[term * 4 + cell % 4];
    }
    product.back() = 1;
    return product;
}

std::vector<std::array<ImagePoint, 2>> visibleEdges(const SceneObject &object, const Matrix4 &lidarToImage) {
    std::vector<std::array<ImagePoint, 2>> edges;
    for (size_t corner = 0; corner < 8; ++corner) {
        const Scaled from = scaledCorner(object, corner, lidarToImage);
        for (const size_t bit : {1U, 2U, 4U}) {
            const Scaled to = scaledCorner(object, corner | bit, lidarToImage);
            if ((corner & bit) == 0 && std::max(from[2], to[2]) > NearPlane)
                edges.push_back({pixelOf(from, to), pixelOf(to, from)});
        }
    }
    return edges;
}

} // namespace blindspot
