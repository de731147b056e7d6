#include "graph/parts/map_axes.h"

namespace blindspot {

std::optional<MapAxis> MapAxis::afterReshape(const Shape &from, const Shape &to) const {
    const int64_t step = inner * elementCount(std::span(from).subspan(static_cast<size_t>(axis) + 1));
    int64_t after = 1;
    for (size_t index = to.size(); index-- > 0; after *= to[index]) {
        if (step % after == 0 && (after * to[index]) % (step * cells) == 0)
            return MapAxis{static_cast<int64_t>(index), cells, step / after};
    }
    return {};
}

Shape sizesOfRect(Shape sizes, const MapAxes &axes, const Rect &rect) {
    for (size_t side = 0; side < 2; ++side) {
        if (const std::optional<MapAxis> &own = axes[side]) {
            int64_t &size = sizes.at(static_cast<size_t>(own->axis));
            size = size / own->cells * rect[side].size();
        }
    }
    return sizes;
}

SpreadShape::SpreadShape(const Shape &whole, const MapAxes &mapAxes) {
    const bool isColumnOuter = mapAxes[0].value_or(MapAxis()).inner < mapAxes[1].value_or(MapAxis()).inner;
    for (size_t axis = 0; axis < whole.size(); ++axis) {
        int64_t left = whole[axis];
        const size_t before = sizes.size();
        for (const size_t side : {isColumnOuter ? 1U : 0U, isColumnOuter ? 0U : 1U}) {
            const std::optional<MapAxis> &own = mapAxes[side];
            if (!own || std::cmp_not_equal(own->axis, axis))
                continue;
            if (const int64_t outer = left / (own->cells * own->inner); outer > 1)
                sizes.push_back(outer);
            axes[side] = sizes.size();
            sizes.push_back(own->cells);
            left = own->inner;
        }
        if (left > 1 || sizes.size() == before)
            sizes.push_back(left);
    }
}

} // namespace blindspot
