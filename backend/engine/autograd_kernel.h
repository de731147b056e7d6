#pragma once

#include "engine/program.h"

namespace blindspot {

/// Runs any operator through LibTorch's dispatcher, and differentiates it with LibTorch's autograd.
std::unique_ptr<Kernel> makeAutogradKernel(const Program &program, const Node &node);

} // namespace blindspot
