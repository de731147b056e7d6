#pragma once

#include "graph/trace/call_site.h"

namespace blindspot {

/// A graph of one call, blindspot::run_plainly, which runs the whole function under autograd as PyTorch would.
/// The function is run once on `pixels`, for its output's size and for the memory that it takes.
/// `reason` is NeedsPlainRun's.
Graph plainGraph(const PixelFunction &function, const at::Tensor &pixels, const std::string &reason);

} // namespace blindspot
