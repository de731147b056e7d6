#pragma once

#include "attack/loop/objective.h"

namespace blindspot {

/// The Hessian of the objective's loss with respect to `inputs`, times `vector`. The objective must have seen its clean
/// output. It runs as in PyTorch, with no recomputation, and throws OverBudget if that does not fit.
Tensors hessianProduct(const Objective &objective, const Tensors &inputs, const Tensors &vector, int passes);

} // namespace blindspot
