#pragma once

#include "core/frame.h"
#include "graph/graph.h"
#include "protocol/events.h"

namespace blindspot {

/// Warns of what can be seen from the graph alone to make an attack's result misleading.
std::vector<Warning> inspectGraph(const Graph &graph);

/// The frame's labels if they fit the model's output. If they do not, it says so and returns none.
Array<uint8_t> scorableLabels(const Frame &frame, const Value &logits, const EventSink &report);

Warning nonFiniteGradientWarning(int64_t count);
Warning zeroGradientWarning(const std::vector<std::string> &cameras);

} // namespace blindspot
