#include "core/frame_check.h"

#include <cmath>

namespace blindspot {
namespace {

/// Far beyond any length in metres or pixels, and small enough that products of such numbers stay finite.
bool areModest(std::span<const double> numbers) {
    return std::ranges::all_of(numbers, [](double number) { return std::abs(number) < 1e12; });
}

bool fits(const Calibration &calibration, int64_t views) {
    const auto holds = [](const Array<double> &matrices, const Shape &shape) {
        return !matrices.empty() && matrices.shape() == shape && areModest(matrices.elements());
    };
    if (calibration.empty())
        return calibration.lidarToCamera.empty() && calibration.lidarToEgo.empty();
    return holds(calibration.intrinsics, {views, 3, 3}) && holds(calibration.lidarToCamera, {views, 4, 4}) &&
           holds(calibration.lidarToEgo, {4, 4}) &&
           ((calibration.egoToCamera.empty() && calibration.egoToLevel.empty()) ||
            (holds(calibration.egoToCamera, {views, 4, 4}) && holds(calibration.egoToLevel, {4, 4})));
}

std::string misfitInTruth(const Frame &frame) {
    const int64_t views = std::ssize(frame.cameras);
    const auto isMap = [](const Array<int32_t> &labels) { return labels.empty() || labels.shape().size() == 2; };
    if (!frame.viewLabels.empty() &&
        (std::ssize(frame.viewLabels) != views || !std::ranges::all_of(frame.viewLabels, isMap)))
        return "its views' labels do not match its cameras";
    if (std::ranges::any_of(frame.boxMasks, [](const BoxMasks &masks) { return masks.cells.shape().size() != 3; }))
        return "its masks have the wrong number of axes";
    if (const Shape &poses = frame.nextPoses.shape();
        !frame.nextPoses.empty() && (poses.size() != 3 || poses != Shape{poses[0], 4, 4}))
        return "its next poses are not matrices";
    if (!frame.pointLabels.empty() &&
        (frame.points.empty() || frame.pointLabels.shape() != Shape{frame.points.shape()[0]}))
        return "its points' labels do not match its points";
    if ((!frame.labels.empty() && frame.labels.shape().size() != 2) ||
        (!frame.voxelLabels.empty() && frame.voxelLabels.shape().size() != 3))
        return "its labels have the wrong number of axes";
    if (!frame.viewClasses.empty() && (frame.viewClasses.shape() != Shape{views} ||
                                       std::ranges::any_of(frame.viewClasses.elements(), [](int c) { return c < 0; })))
        return "its images' classes do not match its cameras";
    const auto isBox = [](const SceneObject &object) {
        return object.corners.size() == 24 && areModest(object.corners);
    };
    return std::ranges::all_of(frame.objects, isBox) ? "" : "a box does not have eight corners";
}

} // namespace

std::string misfitIn(const Frame &frame) {
    const int64_t views = std::ssize(frame.cameras);
    const Shape &pixels = frame.pixels.shape();
    const Shape &points = frame.points.shape();
    if (pixels.size() != 4 || pixels[0] != views || pixels[3] != 3)
        return "its images do not match its cameras";
    const auto isWithin = [&](Extent size) {
        return size.height > 0 && size.height <= pixels[1] && size.width > 0 && size.width <= pixels[2];
    };
    if (!frame.viewSizes.empty() &&
        (std::ssize(frame.viewSizes) != views || !std::ranges::all_of(frame.viewSizes, isWithin)))
        return "its views' sizes do not match its images";
    if (frame.fillerViews < 0 || frame.fillerViews >= views)
        return "it has no image of its own";
    if (!fits(frame.calibration, views))
        return "its calibration does not match its cameras";
    if (!frame.points.empty() && (points.size() != 2 || points[1] != 5))
        return "its lidar points do not have five values each";
    return misfitInTruth(frame);
}

} // namespace blindspot
