#pragma once

#include "graph/card/past.h"

// The arguments that say where the car is and how it has moved. Errors are UnsupportedModel.
namespace blindspot {

/// Undefined if `source` is no such argument.
at::Tensor motionInput(const std::string &source, const Frame &frame, const Past &past);

/// The earlier frame's cameras, as seen from the lidar and the car of `frame`.
Calibration seenFrom(const Frame &frame, const Frame &earlier);

} // namespace blindspot
