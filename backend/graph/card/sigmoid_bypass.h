#pragma once

#include "graph/graph.h"

namespace blindspot {

/// If each element of the first input of the call at `reader` comes from a sigmoid, and has only been moved since, that
/// call gets the logits instead. Other readers of the sigmoids keep them, as YOLOv5's boxes must. Returns whether it
/// did.
bool bypassSigmoids(Graph &graph, size_t reader);

} // namespace blindspot
