#pragma once

#include "attack/view.h"

// The attack's own work on full-size images, each in one pass. Tensors are float32 with the channels last.
// `cells` is a view's [rows, columns] of a heatmap, each cell of which spans `cellPixels` pixels each way.
namespace blindspot {

bool canUsePixelLoops(const at::Tensor &pixels);

/// Zeroes the gradient where it is not selected or not finite. Sets each cell to the largest magnitude in it.
/// Gives the two numbers of a Screening, as doubles on the device.
at::Tensor screenInOnePass(const at::Tensor &gradient, const SelectedView &view, const at::Tensor &cells,
                           int64_t cellPixels);

/// Takes a projected step along the gradient's sign. Sets each cell to the magnitude of the perturbation's mean in it,
/// averaged over the channels.
void stepUpInOnePass(const at::Tensor &pixels, const at::Tensor &gradient, const SelectedView &view, float stepSize,
                     float eps, const at::Tensor &cells, int64_t cellPixels);

} // namespace blindspot
