#pragma once

#include "jobs/run.h"

#include <filesystem>

namespace blindspot {

/// In NumPy's .npy format, version 1.
void writeNpy(const std::filesystem::path &path, const Array<float> &array);

/// The attack's result, or if it was interrupted, as far as its checkpoint goes. Empty if it has neither.
Array<float> perturbationSoFar(const Run &run);

/// Creates the folder if need be. Throws BadInput if it is a scene's.
void prepareImageFolder(const Job &job, const std::filesystem::path &folder);

/// Writes <CAMERA>.png for each view, and delta.npy.
void exportImages(const Job &job, const Array<float> &delta, const std::filesystem::path &folder);

/// What someone who uses the exported images should know of them.
std::vector<Warning> exportWarnings(const Run &run);

} // namespace blindspot
