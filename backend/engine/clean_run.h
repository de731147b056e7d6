#pragma once

#include "engine/executor.h"

namespace blindspot {

/// Gives a view's clean pixels as [1, 3, height, width].
using PixelSource = std::function<at::Tensor(size_t view)>;

/// By ValueId, the constants and the frame's inputs, which are those of `graph`.
Tensors givenValues(const Graph &graph, size_t count);

/// Computes single values of a graph on the clean frame, and no more than they need.
class CleanRun {
public:
    CleanRun(const Graph &graph, const Placement &placement, PixelSource pixelsOf, StopCheck checkStop);

    /// What an earlier value needed last is gone, so ask in the graph's order.
    at::Tensor valueOf(ValueId wanted);

private:
    Program program_;
    PixelSource pixelsOf_;
    StopCheck checkStop_;
    std::vector<size_t> producers_;
    std::vector<int> usesLeft_;
    Tensors values_;
    std::vector<bool> isKnown_;
};

} // namespace blindspot
