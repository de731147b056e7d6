#pragma once

#include "core/text.h"

#include <filesystem>

namespace blindspot {

/// Past these a scene's file is refused before memory is taken for it. docs/data.md states them.
namespace limits {
constexpr int64_t ImageSide = 32768;
constexpr int64_t ImagePixels = 128'000'000;
constexpr int64_t ImageBytes = GiB;
constexpr int64_t LidarBytes = 256 * MiB;
constexpr int64_t ArchiveMemberBytes = 256 * MiB;
constexpr int64_t TableRowBytes = 16 * MiB;
constexpr int TableDepth = 32;
} // namespace limits

/// A whole file. Throws as readFile does, or if it is larger than `mostBytes`.
std::string readWithin(const std::filesystem::path &path, std::string_view role, int64_t mostBytes);

} // namespace blindspot
