#pragma once

#include "graph/graph.h"

#include <optional>

namespace blindspot {

/// An axis that is cut into as many equal, consecutive parts as there are views.
using ViewAxis = std::optional<int64_t>;

/// Says that part v of a call's outputs depends only on part v of its inputs.
struct Separation {
    std::vector<ViewAxis> inputAxes; ///< Ordered as Node::inputs(). Without an axis, every view needs the whole input.
    int64_t outputAxis = 0;
};

/// How `node` separates if its input at position `lead` is cut into `views` parts along `axis`.
/// Nothing if it mixes the parts, or is not known not to.
std::optional<Separation> separate(const Graph &graph, const Node &node, size_t lead, int64_t axis, int64_t views);

constexpr size_t SeveralViews = NoValue - 1;

/// For each value of a graph whose views have been split: the view that it follows from, SeveralViews or NoValue.
std::vector<size_t> sourceViews(const Graph &graph);

} // namespace blindspot
