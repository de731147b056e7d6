#include "scene/geometry.h"

#include <opencv2/core/affine.hpp>

namespace blindspot {
namespace {

constexpr double NearPlane = 0.1;

/// A pixel times its depth, the depth, and 1. Straight lines stay straight in these terms.
using Scaled = cv::Vec4d;

/// The pixel of `end`, or if that is too near, of where the line to `other` comes through the near plane.
ImagePoint pixelOf(const Scaled &end, const Scaled &other) {
    const double along = end[2] < NearPlane ? (NearPlane - end[2]) / (other[2] - end[2]) : 0;
    const double depth = std::max(end[2], NearPlane);
    return {(end[0] + along * (other[0] - end[0])) / depth, (end[1] + along * (other[1] - end[1])) / depth};
}

} // namespace

Matrix4 lidarToImage(const Calibration &calibration, size_t view) {
    const cv::Affine3d intrinsics(cv::Matx33d(calibration.intrinsics.slice(view).data()));
    const cv::Matx44d product = intrinsics.matrix * cv::Matx44d(calibration.lidarToCamera.slice(view).data());
    return std::to_array(product.val);
}

std::vector<std::array<ImagePoint, 2>> visibleEdges(const SceneObject &object, const Matrix4 &lidarToImage) {
    const auto scaled = [&](size_t corner) -> Scaled {
        const double *point = &object.corners.at(corner * 3);
        return cv::Matx44d(lidarToImage.data()) * cv::Vec4d(point[0], point[1], point[2], 1);
    };
    std::vector<std::array<ImagePoint, 2>> edges;
    for (size_t corner = 0; corner < 8; ++corner) {
        const Scaled from = scaled(corner);
        for (const size_t bit : {1U, 2U, 4U}) {
            const Scaled to = scaled(corner | bit);
            if ((corner & bit) == 0 && std::max(from[2], to[2]) > NearPlane)
                edges.push_back({pixelOf(from, to), pixelOf(to, from)});
        }
    }
    return edges;
}

} // namespace blindspot
