#pragma once

#include "graph/graph.h"

namespace blindspot {

/// Calls the operator, and sees to it that a GPU computes what the CPU would: with a gradient, without TF32 unless
/// that is allowed, and with the arguments on the host that ATen wants there.
void callOn(at::Device device, const Node &node, Stack &arguments);

} // namespace blindspot
