#pragma once

#include "graph/graph.h"

namespace blindspot {

/// A tensor without data.
at::Tensor standIn(const Value &type);

/// The places, among Node::inputs(), of the inputs whose elements decide a size or a plain number that it returns.
std::vector<size_t> decidingInputs(const Graph &graph, const Node &node);

/// The call's results, with stand-ins for tensors. `inputs` are stand-ins, apart from the deciding ones.
/// Throws c10::Error if the operator does not take them.
Stack resultsOf(const Node &node, const Tensors &inputs);

} // namespace blindspot
