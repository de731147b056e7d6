#include "scene/geometry.h"

#include <opencv2/core/affine.hpp>

namespace blindspot {
namespace {

constexpr double NearPlane = 0.1;

/// A pixel times its depth, the depth, and 1. Straight lines stay straight in these terms.
using Scaled = cv::Vec4d;

/// The pixel of `own`, or if that is too near, of where the line to `other` comes through the near plane.
ImagePoint pixelOf(const Scaled &own, const Scaled &other) {
    const double along = own[2] < NearPlane ? (NearPlane - own[2]) / (other[2] - own[2]) : 0;
    const double depth = std::max(own[2], NearPlane);
    return {(own[0] + along * (other[0] - own[0])) / depth, (own[1] + along * (other[1] - own[1])) / depth};
}

} // namespace

Matrix4 lidarToImage(const Calibration &calibration, size_t view) {
    const cv::Affine3d intrinsics(cv::Matx33d(calibration.intrinsics.slice(view).data()));
    const cv::Matx44d product = intrinsics.matrix * cv::Matx44d(calibration.lidarToCamera.slice(view).data());
    return std::to_array(product.val);
}

Matrix4 frameToImage(std::string_view frame, const Calibration &calibration, size_t view) {
    cv::Matx44d product(lidarToImage(calibration, view).data());
    for (const Array<double> &step : calibration.stepsTo(frame))
        product = product * cv::Matx44d(step.data()).inv();
    return std::to_array(product.val);
}

std::optional<ImageLine> visibleLine(std::span<const double, 3> from, std::span<const double, 3> to,
                                     const Matrix4 &toImage) {
    const cv::Matx44d projection(toImage.data());
    const Scaled start = projection * cv::Vec4d(from[0], from[1], from[2], 1);
    const Scaled end = projection * cv::Vec4d(to[0], to[1], to[2], 1);
    if (std::max(start[2], end[2]) > NearPlane)
        return ImageLine{pixelOf(start, end), pixelOf(end, start)};
    return {};
}

std::vector<ImageLine> visibleEdges(const SceneObject &object, const Matrix4 &toImage) {
    const auto pointAt = [&](size_t corner) { return std::span<const double, 3>(&object.corners.at(corner * 3), 3); };
    std::vector<ImageLine> edges;
    for (size_t corner = 0; corner < 8; ++corner) {
        for (const size_t bit : {1U, 2U, 4U}) {
            if (const auto edge = visibleLine(pointAt(corner), pointAt(corner | bit), toImage);
                edge && (corner & bit) == 0)
                edges.push_back(*edge);
        }
    }
    return edges;
}

} // namespace blindspot
