#pragma once

#include "graph/graph.h"

#include <set>

namespace blindspot {

/// Rewrites in-place writes, those through views too, as calls that make new values. Every other pass, and the
/// engine, relies on values never changing. Throws NeedsPlainRun where that cannot be done exactly.
void removeMutation(Graph &graph);

/// Spells every change of shape as reshape or permute, and drops calls that only copy or change strides.
void canonicalise(Graph &graph);

/// Moves each frozen batch norm into the convolution before it or, where there is none, makes it a product and a sum.
void foldBatchNorm(Graph &graph);

/// Moves a constant factor for each channel, such as a layer scale, into the convolution or linear layer before it.
void foldScales(Graph &graph);
/// Whether the call is a linear layer with a constant matrix, and with a constant vector for its bias if it has one.
bool isConstantLinear(const Graph &graph, const Node &node);

/// Joins a sum with the ReLU after it, and moves a ReLU behind the max-pool that follows it, where it has less to do.
void fuseRelus(Graph &graph);

/// Turns bilinear grid_sample, with the weighting and summing after it, into blindspot::sample_sum.
void fuseSamplers(Graph &graph);

/// Turns a gather of rows, with the weighting and the index_add after it, into blindspot::gather_add.
void fuseGathers(Graph &graph);

/// Turns a product of queries and keys, its biases, a softmax and a product with values into blindspot::attend.
void fuseAttention(Graph &graph);

/// Turns a linear layer, with the padding, rolling and cutting into windows around it, into blindspot::linear_of_rows.
void fuseRowMoves(Graph &graph);

/// Where a model selects one place of an axis, such as a class token, has the calls before make only that place.
void dropUnreadPlaces(Graph &graph);
/// Whether the engine's own attention takes such queries and values.
bool suitsAttention(const Value &query, const Value &value);

/// BPDA: gives rounding, integer casts and thresholds the gradient of what they approximate, and saturating calls a
/// least slope. Outputs stay as they are. Returns the calls of the first kind, with their modules.
std::set<std::string> passGradientsThrough(Graph &graph);

/// Runs convolutions and linear layers in bfloat16. Unlike the other passes, this changes the result.
void useBfloat16(Graph &graph);

/// Replaces the input, [views, 3, height, width], by one input for each view. Every call that provably treats the
/// views apart is repeated for each of them, and ordered so that a view gets as far as it can before the next starts.
void splitViews(Graph &graph);

} // namespace blindspot
