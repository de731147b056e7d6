#include "scene/geometry.h"

#include <opencv2/core/affine.hpp>
#include <opencv2/imgproc.hpp>

namespace blindspot {
namespace {

constexpr double NearPlane = 0.1;

/// A pixel times its depth, the depth, and 1. Straight lines stay straight in these terms.
using Scaled = cv::Vec4d;

/// Empty if a point is not finite, or too far out for pixels to be counted.
std::vector<cv::Point2f> hullOf(const std::vector<ImagePoint> &points, double scaleAcross, double scaleDown) {
    constexpr double Farthest = 1e8;
    std::vector<cv::Point2f> scaled;
    for (const auto &[x, y] : points) {
        if (!(std::abs(x * scaleAcross) + std::abs(y * scaleDown) < Farthest))
            return {};
        scaled.emplace_back(static_cast<float>(x * scaleAcross), static_cast<float>(y * scaleDown));
    }
    std::vector<cv::Point2f> hull;
    if (!scaled.empty())
        cv::convexHull(scaled, hull);
    return hull;
}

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

Matrix4 lidarToFrame(std::string_view frame, const Calibration &calibration) {
    cv::Matx44d product = cv::Matx44d::eye();
    for (const Array<double> &step : calibration.stepsTo(frame))
        product = cv::Matx44d(step.data()) * product;
    return std::to_array(product.val);
}

Matrix4 inverted(const Matrix4 &matrix) { return std::to_array(cv::Matx44d(matrix.data()).inv().val); }

Point3 applied(const Matrix4 &matrix, const Point3 &point) {
    const cv::Vec4d moved = cv::Matx44d(matrix.data()) * cv::Vec4d(point[0], point[1], point[2], 1);
    return {moved[0], moved[1], moved[2]};
}

Ray rayOf(ImagePoint pixel, const Matrix4 &fromImage) {
    const Point3 origin = applied(fromImage, {});
    const Point3 ahead = applied(fromImage, {pixel.x, pixel.y, 1});
    return {origin, {ahead[0] - origin[0], ahead[1] - origin[1], ahead[2] - origin[2]}};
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
    const cv::Matx44d projection(toImage.data());
    std::array<Scaled, 8> corners;
    for (size_t first = 0; Scaled &corner : corners) {
        const double *point = &object.corners.at(std::exchange(first, first + 3));
        corner = projection * cv::Vec4d(point[0], point[1], point[2], 1);
    }
    std::vector<ImageLine> edges;
    for (size_t corner = 0; corner < 8; ++corner) {
        for (const size_t bit : {1U, 2U, 4U}) {
            const Scaled &start = corners[corner];
            const Scaled &end = corners[corner | bit];
            if ((corner & bit) == 0 && std::max(start[2], end[2]) > NearPlane)
                edges.push_back({pixelOf(start, end), pixelOf(end, start)});
        }
    }
    return edges;
}

std::vector<ImagePoint> outlineIn(const SceneObject &object, const Matrix4 &toImage, Extent image) {
    std::vector<ImagePoint> ends;
    for (const ImageLine &edge : visibleEdges(object, toImage))
        ends.insert(ends.end(), edge.begin(), edge.end());
    const std::vector<cv::Point2f> hull = hullOf(ends, 1, 1);
    const auto width = static_cast<float>(image.width);
    const auto height = static_cast<float>(image.height);
    std::vector<cv::Point2f> within;
    if (hull.size() < 3 ||
        cv::intersectConvexConvex(hull, std::vector<cv::Point2f>{{0, 0}, {width, 0}, {width, height}, {0, height}},
                                  within) <= 0)
        return {};
    std::vector<ImagePoint> outline;
    outline.reserve(within.size());
    for (const cv::Point2f &corner : within)
        outline.push_back({std::clamp(corner.x, 0.0F, width), std::clamp(corner.y, 0.0F, height)});
    return outline;
}

std::vector<int64_t> cellsWithin(const std::vector<ImagePoint> &shares, Extent map) {
    const std::vector<cv::Point2f> hull =
        hullOf(shares, static_cast<double>(map.width), static_cast<double>(map.height));
    if (hull.empty())
        return {};
    const cv::Rect all(0, 0, static_cast<int>(map.width), static_cast<int>(map.height));
    const cv::Rect bounds = cv::boundingRect(hull) & all;
    std::vector<int64_t> cells;
    for (int row = bounds.y; row < bounds.br().y; ++row) {
        for (int column = bounds.x; column < bounds.br().x; ++column) {
            if (cv::pointPolygonTest(hull, cv::Point2f(cv::Point(column, row)) + cv::Point2f(0.5F, 0.5F), false) >= 0)
                cells.push_back(row * map.width + column);
        }
    }
    const cv::Scalar mean = cv::mean(hull);
    if (const cv::Point middle(cvFloor(mean[0]), cvFloor(mean[1])); cells.empty() && all.contains(middle))
        cells.push_back(middle.y * map.width + middle.x);
    return cells;
}

} // namespace blindspot
