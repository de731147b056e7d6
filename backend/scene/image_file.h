#pragma once

#include "core/array.h"

#include <filesystem>

namespace blindspot {

bool hasImageExtension(const std::filesystem::path &path);

/// [height, width, 3], RGB, as the sensor wrote it: an EXIF rotation is not applied.
/// Throws BadInput, naming the file, if it is torn or not an image.
Array<uint8_t> readImage(const std::filesystem::path &path);

/// [rows, columns] from an 8-bit grey image whose values are classes. Throws as readImage does.
Array<uint8_t> readLabelImage(const std::filesystem::path &path);

/// [height, width]: 1 where the image is bright and not transparent, else 0. Of a dark shape on a
/// transparent ground, it is the shape. An image of another size but the same proportions is scaled.
/// Throws BadInput as readImage does, or if the proportions differ.
Array<uint8_t> readMaskImage(const std::filesystem::path &path, int height, int width);

/// `image` is [height, width, 3], RGB.
std::vector<uint8_t> encodePng(const Array<uint8_t> &image);

} // namespace blindspot
