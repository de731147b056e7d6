#pragma once

#include "attack/heatmap.h"
#include "attack/pixel_loops.h"

// What is done to one view's pixels or gradient. `bound` is the most that any value may differ from the clean one.
namespace blindspot {

/// Puts the values that are not selected back, and brings the others within the bound and [0, 1].
void clampToView(const at::Tensor &pixels, const SelectedView &view, double bound);

/// Makes the pixels the clean ones plus `delta`, and clamps them.
void startFrom(const at::Tensor &pixels, const SelectedView &view, const at::Tensor &delta, double bound);

struct Screening {
    int64_t nonFinite = 0; ///< How many selected values were not finite.
    double magnitudeSum = 0;
};

/// Zeroes each view's gradient where it is not selected or not finite.
/// Each cell of the heatmap gets the largest magnitude in it, so that thin, strong gradients stay visible.
std::vector<Screening> screenGradients(std::span<at::Tensor> gradients, std::span<const SelectedView> views,
                                       const HeatmapBuilder &heatmap);

/// Screens the gradients, and gives the step their heatmap and their sums by view.
std::vector<Screening> recordGradients(Tensors &gradients, const std::vector<SelectedView> &views, const Frame &frame,
                                       at::Device device, Step &step);

/// Each cell of the heatmap gets the magnitude of the perturbation's mean in it: an L-infinity attack soon has every
/// pixel at the bound, so what there is to see is where they push the same way.
void drawPerturbation(const at::Tensor &pixels, const SelectedView &view, const HeatmapBuilder &heatmap);

/// Steps along the sign of a screened gradient, clamps, and draws the perturbation.
void stepUp(const at::Tensor &pixels, const at::Tensor &gradient, const SelectedView &view, double stepSize,
            double bound, const HeatmapBuilder &heatmap);

/// The pixels less the clean ones.
at::Tensor changeOf(const at::Tensor &pixels, const SelectedView &view);

/// Summed in double precision. `order` is 1, 2 or INFINITY.
double normOf(const at::Tensor &tensor, double order);
/// The same, left on the tensor's device, so that a step need not wait for it.
at::Tensor pendingNormOf(const at::Tensor &tensor, double order);

} // namespace blindspot
