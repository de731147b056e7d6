#pragma once

#include "engine/kernel.h"

namespace blindspot {

/// The layout in which the open GPU convolves this graph's images sooner, found by timing its largest convolutions.
/// cuDNN's fast channels-last code needs tensor cores, which plain float32 does not use.
Layout fastestImageLayout(const Graph &graph, at::Device gpu);

} // namespace blindspot
