#pragma once

#include <QRect>

#include <string>
#include <vector>

namespace blindspot {

/// The cameras' indices in reading order: those that look ahead or aside from left to right, then those that look back.
/// Cameras whose names give no direction keep their order.
std::vector<size_t> readingOrder(const std::vector<std::string> &cameras);

/// A tile for each camera, in the cameras' order, as large as `room` allows and in the proportions of `image`.
std::vector<QRect> layOutRig(const std::vector<std::string> &cameras, QSize image, QSize room);

} // namespace blindspot
