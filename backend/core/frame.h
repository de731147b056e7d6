#pragma once

#include "core/array.h"

#include <string>

namespace blindspot {

/// What every camera of the rig saw at one moment.
struct Frame {
    std::vector<std::string> cameras;
    Array<uint8_t> pixels; ///< [views, height, width, 3], RGB.
    Array<uint8_t> labels; ///< The true class of each cell of a map as [rows, columns], or empty.

    bool operator==(const Frame &) const = default;
    int height() const { return static_cast<int>(pixels.shape().at(1)); }
    int width() const { return static_cast<int>(pixels.shape().at(2)); }
};

/// A cell with this label is left out of every score.
constexpr uint8_t IgnoredLabel = 255;

} // namespace blindspot
