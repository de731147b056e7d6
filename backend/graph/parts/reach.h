#pragma once

#include "graph/parts/map_axes.h"
#include "graph/parts/stencil.h"

// Which cells of a call's output can change, if only some rectangles of its input do.
namespace blindspot {

/// The centre of a map's cell `n`, along one axis, is at `origin + n * step` in the view. Only pictures rely on it.
struct CellScale {
    double origin = 0.5;
    double step = 1;

    /// That of a map whose cell `n` lies at `first + n * stride` in this one.
    CellScale then(double first, double stride) const { return {origin + first * step, step * stride}; }
    CellScale resized(double cellsForOne) const { return then(cellsForOne / 2 - 0.5, cellsForOne); }
};

struct Reach {
    Rects rects;
    std::array<CellScale, 2> scales;

    /// In the view's pixels.
    Rects inView() const;
};

Reach reachThrough(const Stencil &stencil, const Value &output, const Reach &input);

/// For a call that moves or mixes the cells of a map's last two axes, the same way in every channel: resizing, padding,
/// slicing, pooling and transposed convolution. Nothing for any other call.
std::optional<Reach> reachByTrial(const Graph &graph, const Node &node, const Reach &input);

/// The queries of a blindspot::sample_sum that read any of the image's `changed` cells when they are at `grid`.
/// The grid has the queries' map at `axes`.
Rects queriesThatRead(const Graph &graph, const Node &node, const Rects &changed, const at::Tensor &grid,
                      const MapAxes &axes);

} // namespace blindspot
