#pragma once

#include "core/frame.h"

#include <array>
#include <filesystem>
#include <optional>

namespace blindspot {

bool hasImageExtension(const std::filesystem::path &path);

/// The width and height that a camera's intrinsics are for, or 0 and 0 if its tables do not say.
using CalibratedSize = std::array<int, 2>;

/// [height, width, 3], RGB, without alpha, and upright as its EXIF orientation says. A calibrated image stays as it is
/// stored, unless only the upright one has the calibration's proportions.
/// Throws BadInput, naming the file, if it is torn, is not an image, or does not tell which of its values is white.
Array<uint8_t> readImage(const std::filesystem::path &path, const std::optional<CalibratedSize> &calibrated = {});

/// [height, width]: 1 where the image is bright and not transparent, else 0. Of a dark shape on a
/// transparent ground, it is the shape. An image of another size but the same proportions is scaled.
/// Throws BadInput as readImage does, or if the proportions differ.
Array<uint8_t> readMaskImage(const std::filesystem::path &path, int height, int width);

/// The same for one of a frame's views, at the size of the frame.
Array<uint8_t> readMaskImage(const std::filesystem::path &path, const Frame &frame, const std::string &camera);

/// `image` is [height, width, 3], RGB.
std::vector<uint8_t> encodePng(const Array<uint8_t> &image);

} // namespace blindspot
