#pragma once

#include "jobs/run.h"

#include <filesystem>

namespace blindspot {

/// In NumPy's .npy format, version 1.
void writeNpy(const std::filesystem::path &path, const Array<float> &array);

/// Writes <CAMERA>.png for each view, and delta.npy, creating the folder if need be. Never writes into a scene.
void exportImages(const Job &job, const Result &result, const std::filesystem::path &folder);

/// What someone who uses the exported images should know of them.
std::vector<Warning> exportWarnings(const Run &run);

} // namespace blindspot
