#pragma once

#include "graph/graph.h"
#include "graph/parts/rects.h"

#include <optional>

namespace blindspot {

/// Where a feature map's rows, or its columns, lie in a tensor. After a reshape they may share an axis with others.
struct MapAxis {
    int64_t axis = 0;
    int64_t cells = 0;
    int64_t inner = 1; ///< Places of the axis from one cell to the next.

    bool operator==(const MapAxis &) const = default;
    /// Nothing if the reshape spreads the cells over several axes.
    std::optional<MapAxis> afterReshape(const Shape &from, const Shape &to) const;
};

/// Rows, then columns. A tensor that is broadcast over the map may lack either.
using MapAxes = std::array<std::optional<MapAxis>, 2>;

/// The sizes of one rectangle of a tensor.
Shape sizesOfRect(Shape sizes, const MapAxes &axes, const Rect &rect);

/// A tensor's sizes, reshaped so that the map's rows and columns have axes of their own.
struct SpreadShape {
    SpreadShape(const Shape &whole, const MapAxes &mapAxes);

    Shape sizes;
    std::array<std::optional<size_t>, 2> axes;
};

} // namespace blindspot
