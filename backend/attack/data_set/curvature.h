#pragma once

#include "attack/victim.h"

namespace blindspot {

/// The Hessian of the victim's loss with respect to `inputs`, times `vector`. The victim must have seen its clean
/// output. It runs as in PyTorch, with no recomputation, and throws OverBudget if that does not fit.
Tensors hessianProduct(const Victim &victim, const Tensors &inputs, const Tensors &vector, int passes);

} // namespace blindspot
