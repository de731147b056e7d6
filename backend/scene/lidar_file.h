#pragma once

#include "core/array.h"

#include <filesystem>

// nuScenes' files of points. Both throw BadInput, naming the file.
namespace blindspot {

/// [points, 5] from a .pcd.bin file.
Array<float> readLidarPoints(const std::filesystem::path &path);

/// [points] from a lidarseg file: its 32 classes as the 16 that are scored, from 1, and 0 for the rest.
Array<uint8_t> readPointLabels(const std::filesystem::path &path, int64_t pointCount);

} // namespace blindspot
