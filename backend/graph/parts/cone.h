#pragma once

#include "graph/graph.h"
#include "graph/parts/rects.h"

namespace blindspot {

/// A call that gets a whole map, though only rectangles of it change.
struct ConeEnd {
    Node call;
    ValueId map = NoValue;
    size_t view = 0;
    Rects reach;         ///< Where those rectangles lie over the view, in its pixels.
    bool isFull = false; ///< They would cover most of its output. Otherwise it mixes cells, or is not known not to.
};

/// What a value of the graph is on the clean frame. Values are asked for in the graph's order.
using CleanValues = std::function<at::Tensor(ValueId)>;

/// Has calls compute only the rectangles that can change, given that each view's pixels change only within its
/// `changed`. The rest comes from a copy of those calls on Graph::cleanInputs. A view without rectangles stays as it
/// is.
///
/// Pixels outside the rectangles are no longer read, and get no gradient. If `clean` is called, which deformable
/// sampling needs, the graph is for that frame alone.
std::vector<ConeEnd> keepToCone(Graph &graph, const std::vector<Rects> &changed, const CleanValues &clean);

} // namespace blindspot
