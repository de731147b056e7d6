#pragma once

#include "attack/view.h"

// The attack's own work on full-size images, each in one pass on the CPU. Tensors are float32 with the channels last.
// `cells` is a view's [rows, columns] of a heatmap, each cell of which spans `cellPixels` pixels each way.
namespace blindspot {

struct Screening {
    int64_t nonFinite = 0; ///< How many selected values were not finite.
    double magnitudeSum = 0;
};

bool canUsePixelLoops(const at::Tensor &pixels);

/// Zeroes the gradient where it is not selected or not finite. Sets each cell to the largest magnitude in it.
Screening screenGradientOnCpu(const at::Tensor &gradient, const SelectedView &view, const at::Tensor &cells,
                              int64_t cellPixels);

/// Takes a projected step along the gradient's sign. Sets each cell to the magnitude of the perturbation's mean in it,
/// averaged over the channels.
void stepUpOnCpu(const at::Tensor &pixels, const at::Tensor &gradient, const SelectedView &view, float stepSize,
                 float eps, const at::Tensor &cells, int64_t cellPixels);

} // namespace blindspot
