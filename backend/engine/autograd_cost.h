#pragma once

#include "engine/kernel.h"

namespace blindspot {

/// What LibTorch's own forward and backward passes take for a call. An operator that is not known here is taken to
/// keep all its inputs.
Cost autogradCost(const Graph &graph, const Node &node, const std::function<bool(ValueId)> &needsGradient);

} // namespace blindspot
