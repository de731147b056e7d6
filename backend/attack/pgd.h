#pragma once

#include "attack/view.h"
#include "protocol/job.h"

namespace blindspot {

/// Moves the selected pixels to a uniformly random point of the eps-ball. The draw depends only on the seed and the
/// view's index, not on the device or on what else is selected.
void startRandomly(at::Tensor &pixels, const SelectedView &view, const AttackSettings &settings);

/// Steps the selected pixels along the gradient's sign, and projects them onto the eps-ball and [0, 1].
/// The gradient must be finite.
void stepUp(at::Tensor &pixels, const at::Tensor &gradient, const SelectedView &view, const AttackSettings &settings);

/// The pixels less the clean ones, never more than eps either way.
at::Tensor perturbationOf(const at::Tensor &pixels, const SelectedView &view, double eps);

} // namespace blindspot
