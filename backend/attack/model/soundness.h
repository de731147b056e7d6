#pragma once

#include "graph/graph.h"
#include "protocol/events.h"

namespace blindspot {

/// Warns of what can be seen from the graph alone to make an attack's result misleading.
std::vector<Warning> inspectGraph(const Graph &graph);

/// Each cause is a sentence, or empty.
Warning nonFiniteGradientWarning(int64_t count, const std::string &cause);
Warning zeroGradientWarning(const std::vector<std::string> &cameras, const std::string &cause);

} // namespace blindspot
