#pragma once

#include "protocol/job.h"

#include <ATen/core/Tensor.h>

// The terms that the losses of 2D and 3D detectors are made of. The attack raises them, and autograd can follow them.
namespace blindspot {

/// The loss that the settings come to: --vanish makes the usual loss Vanish, and --target makes it BoxClass.
/// Throws BadInput if they do not go together, or name a class that a detector of `classes` lacks.
LossKind detectionLossOf(const LossSettings &loss, int64_t classes);

/// By class, whether --classes, --vanish, and for Invent --target, leave it in.
std::vector<bool> chosenClasses(const LossSettings &loss, int64_t classes);

/// The sum of log(1 - p), for the logits of boxes that should be there. Those that still stand pull hardest.
at::Tensor vanishTerm(const at::Tensor &logits);
/// The sum of log p, for the logits of boxes that should not be there.
at::Tensor inventTerm(const at::Tensor &logits);

/// BEV-Attack's, by matched box, from logits as [boxes, classes]: the softmax cross-entropy or, with a target, minus
/// the margin by which the true class still leads that.
at::Tensor classTerms(const at::Tensor &logits, const at::Tensor &labels, std::optional<int> target);
/// What an object counts for once it has lost its match, so that the loss does not fall as the attack succeeds.
double lostClassTerm(std::optional<int> target);

/// The absolute value, with a slope of 1 at 0, where an attack against the clean boxes begins.
at::Tensor distanceFromZero(const at::Tensor &differences);

} // namespace blindspot
