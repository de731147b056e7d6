#pragma once

#include "graph/graph.h"

namespace blindspot {

/// Rewrites in-place writes, those through views too, as calls that make new values. Every other pass, and the
/// engine, relies on values never changing. Throws UnsupportedModel where that cannot be done exactly.
void removeMutation(Graph &graph);

/// Spells every change of shape as reshape or permute, and drops calls that only copy or change strides.
void canonicalise(Graph &graph);

/// Replaces the input, [views, 3, height, width], by one input for each view. Every call that provably treats the
/// views apart is repeated for each of them, and ordered so that a view gets as far as it can before the next starts.
void splitViews(Graph &graph);

} // namespace blindspot
