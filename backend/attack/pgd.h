#pragma once

#include "attack/heatmap.h"
#include "attack/pixel_loops.h"
#include "protocol/job.h"

namespace blindspot {

/// Moves the selected pixels to a uniformly random point of the eps-ball. The draw depends only on the seed, the
/// restart and the view's index, not on the device or on what else is selected.
void startRandomly(at::Tensor &pixels, const SelectedView &view, const AttackSettings &settings, int restart);

/// Makes the pixels the clean ones plus `delta`, where they are selected, within the eps-ball and [0, 1].
void startFrom(at::Tensor &pixels, const SelectedView &view, const at::Tensor &delta, double eps);

/// Zeroes the gradient where it is not selected or not finite.
/// Each cell of the heatmap gets the largest magnitude in it, so that thin, strong gradients stay visible.
Screening screenGradient(at::Tensor &gradient, const SelectedView &view, const HeatmapBuilder &heatmap);

/// Steps along the sign of a screened gradient, and projects onto the eps-ball and [0, 1].
/// Each cell of the heatmap gets the magnitude of the perturbation's mean in it: an L-infinity attack soon has every
/// pixel at the bound, so what there is to see is where they push the same way.
void stepUp(at::Tensor &pixels, const at::Tensor &gradient, const SelectedView &view, const AttackSettings &settings,
            const HeatmapBuilder &heatmap);

/// The pixels less the clean ones, never more than eps either way.
at::Tensor perturbationOf(const at::Tensor &pixels, const SelectedView &view, double eps);

/// Makes the pixels those of the exported 8-bit image, as attackedLevel() gives them.
void roundToLevels(at::Tensor &pixels, const SelectedView &view, double eps);

} // namespace blindspot
