#pragma once

#include "core/frame.h"

namespace blindspot {

/// A rigid transform as [4, 4], from a translation and a quaternion w, x, y, z of any length.
Array<double> rigidTransform(const std::array<double, 3> &translation, const std::array<double, 4> &rotation);
/// `first` is applied first.
Array<double> chained(const Array<double> &first, const Array<double> &second);
/// The heading of the turned x axis, from -pi to pi.
double yawOf(const std::array<double, 4> &rotation);
/// From the frame's "lidar" or "ego" to the world. Empty unless it has both calibration and an ego state.
Array<double> toWorldFrom(std::string_view origin, const Frame &frame);

} // namespace blindspot
