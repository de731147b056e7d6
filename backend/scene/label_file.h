#pragma once

#include "core/array.h"

#include <filesystem>

namespace blindspot {

/// [rows, columns], upright: the values of a grey image of up to 16 bits, or the indices of a palette PNG.
/// Throws BadInput, naming the file, if it is damaged, a JPEG, or in colours.
Array<int32_t> readLabelFile(const std::filesystem::path &path);

/// The same for a map of up to 255 classes.
Array<uint8_t> readLabelImage(const std::filesystem::path &path);

} // namespace blindspot
