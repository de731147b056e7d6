#include "graph/card/motion.h"

#include "core/pose.h"
#include "core/text.h"
#include "graph/tensor_array.h"
#include "graph/unsupported.h"

#include <ATen/ops/eye.h>

#include <numbers>

namespace blindspot {
namespace {

constexpr double FullTurn = 2 * std::numbers::pi;

at::Tensor numbersAsTensor(std::vector<double> numbers) {
    const Shape shape{std::ssize(numbers)};
    return toTensor(Array<double>(shape, std::move(numbers)));
}

const EgoState &egoFor(const std::string &source, const Frame &frame) {
    if (!frame.ego || frame.calibration.empty())
        throw UnsupportedModel("takes " + inQuotes(source) +
                               ", but this frame does not say where the car is; give a nuScenes data root, with its "
                               "tables, as the scene");
    return *frame.ego;
}

at::Tensor toGlobal(const std::string &source, std::string_view origin, const Frame &frame) {
    egoFor(source, frame);
    return toTensor(toWorldFrom(origin, frame));
}

double headingOf(const EgoState &ego) {
    const double yaw = yawOf(ego.rotation);
    return yaw < 0 ? yaw + FullTurn : yaw;
}

/// As BEVFormer was trained with it. Its code puts the quaternion's w in all four places, and does not wrap the turn.
at::Tensor canBus(const EgoState &now, const EgoState &before) {
    constexpr size_t Readings = 9;
    std::vector<double> numbers;
    std::ranges::transform(now.position, before.position, std::back_inserter(numbers), std::minus<>());
    numbers.insert(numbers.end(), 4, now.rotation[0]);
    for (size_t reading = 0; reading < Readings; ++reading)
        numbers.push_back(reading < now.canBus.size() ? now.canBus[reading] : 0);
    numbers.push_back(headingOf(now));
    numbers.push_back((headingOf(now) - headingOf(before)) * 360 / FullTurn);
    return numbersAsTensor(std::move(numbers));
}

} // namespace

at::Tensor motionInput(const std::string &source, const Frame &frame, const Past &past) {
    const bool isFirst = past.frames.empty();
    const Frame &before = isFirst ? frame : past.frames.front().frame;
    if (source == "has_history")
        return numbersAsTensor({isFirst ? 0.0 : 1.0});
    if (source == "timestamp")
        return numbersAsTensor({egoFor(source, frame).seconds});
    if (source == "time_step")
        return numbersAsTensor({isFirst ? 0 : egoFor(source, frame).seconds - egoFor(source, before).seconds});
    if (source == "can_bus")
        return canBus(egoFor(source, frame), egoFor(source, before));
    const std::string_view origin = source.find("ego") != std::string::npos ? "ego" : "lidar";
    if (source.starts_with("previous2"))
        return isFirst ? at::eye(4, at::kDouble)
                       : toGlobal(source, origin, frame).inverse().matmul(toGlobal(source, origin, before));
    if (std::ranges::count(PoseSources, source) == 0)
        return {};
    return source.starts_with("global") ? toGlobal(source, origin, frame).inverse() : toGlobal(source, origin, frame);
}

Calibration seenFrom(const Frame &frame, const Frame &earlier) {
    const std::string source = "frames";
    const at::Tensor back = toGlobal(source, "lidar", earlier).inverse().matmul(toGlobal(source, "lidar", frame));
    Calibration moved = frame.calibration;
    moved.intrinsics = earlier.calibration.intrinsics;
    moved.egoToCamera = earlier.calibration.egoToCamera;
    moved.lidarToCamera = toArray<double>(toTensor(earlier.calibration.lidarToCamera).matmul(back));
    return moved;
}

} // namespace blindspot
