#pragma once

#include "core/array.h"

#include <filesystem>

namespace blindspot {

/// [x, y, z] from Occ3D's labels.npz, with IgnoredLabel where no camera sees. Throws BadInput, naming the file.
Array<uint8_t> readVoxelLabels(const std::filesystem::path &path);

} // namespace blindspot
