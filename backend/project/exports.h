#pragma once

#include "jobs/run/run.h"

#include <filesystem>

namespace blindspot {

/// As an .npy, with its camera list.
void exportPixelGradient(const Job &job, const Array<float> &gradient, const std::filesystem::path &path);

/// As an .npz: `pixels` or the weights' names, and the same after `hvp.`. Throws BadInput for any other kind of run.
void exportGradient(const Run &run, const std::filesystem::path &path);

/// The attack's result, or if it was interrupted, as far as its checkpoint goes. Empty if it has neither.
Array<float> perturbationSoFar(const Run &run);

/// Creates the folder if need be. Throws BadInput if it is a scene's.
void prepareImageFolder(const Job &job, const std::filesystem::path &folder);

/// Writes <CAMERA>.png for each view, and delta.npy with its camera list.
void exportImages(const Job &job, const Array<float> &delta, const Rounding &rounding,
                  const std::filesystem::path &folder);

/// What someone who uses the exported images should know of them.
std::vector<Warning> exportWarnings(const Run &run);

} // namespace blindspot
