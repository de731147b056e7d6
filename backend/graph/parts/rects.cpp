#include "graph/parts/rects.h"

#include <algorithm>
#include <span>

namespace blindspot {
namespace {

constexpr size_t MostRects = 8;
constexpr int MostSplits = 6;
/// Another rectangle costs calls and a halo of its own, so two are joined if that adds less than this.
constexpr double CheapGrowth = 0.15;

Rect hullOf(const Rect &one, const Rect &other) { return {one[0].joinedWith(other[0]), one[1].joinedWith(other[1])}; }

/// What joining the two would add to their area, as a share of it. Overlapping ones must be joined.
double growthOf(const Rect &one, const Rect &other) {
    if (areaOf(overlapOf(one, other)) > 0)
        return -1;
    return static_cast<double>(areaOf(hullOf(one, other))) / static_cast<double>(areaOf(one) + areaOf(other)) - 1;
}

/// Trims the rectangle to the cells that are set, and splits it at its widest empty band.
void coverWithin(const at::Tensor &mask, Rect rect, int splits, Rects &found) {
    const at::Tensor cells = mask.slice(0, rect[0].begin, rect[0].end).slice(1, rect[1].begin, rect[1].end);
    Span gap;
    size_t gapAxis = 0;
    for (size_t axis = 0; axis < 2; ++axis) {
        const at::Tensor lines = cells.any(axis == 0 ? 1 : 0).nonzero().add_(rect[axis].begin).contiguous();
        const std::span places(lines.const_data_ptr<int64_t>(), static_cast<size_t>(lines.numel()));
        if (places.empty())
            return;
        rect[axis] = {places.front(), places.back() + 1};
        for (size_t index = 1; index < places.size(); ++index) {
            if (const Span empty{places[index - 1] + 1, places[index]}; empty.size() > gap.size()) {
                gap = empty;
                gapAxis = axis;
            }
        }
    }
    if (gap.size() == 0 || splits == 0) {
        found.push_back(rect);
        return;
    }
    Rect after = rect;
    rect[gapAxis].end = gap.begin;
    after[gapAxis].begin = gap.end;
    coverWithin(mask, rect, splits - 1, found);
    coverWithin(mask, after, splits - 1, found);
}

} // namespace

int64_t areaOf(const Rects &rects) {
    int64_t area = 0;
    for (const Rect &rect : rects)
        area += areaOf(rect);
    return area;
}

Rects merged(Rects rects) {
    std::erase_if(rects, [](const Rect &rect) { return areaOf(rect) == 0; });
    while (rects.size() > 1) {
        std::tuple<double, size_t, size_t> cheapest{INFINITY, 0, 0};
        for (size_t one = 0; one < rects.size(); ++one) {
            for (size_t other = one + 1; other < rects.size(); ++other)
                cheapest = std::min(cheapest, {growthOf(rects[one], rects[other]), one, other});
        }
        const auto [growth, kept, dropped] = cheapest;
        if (growth > CheapGrowth && rects.size() <= MostRects)
            break;
        rects[kept] = hullOf(rects[kept], rects[dropped]);
        rects.erase(rects.begin() + static_cast<int64_t>(dropped));
    }
    return rects;
}

Rects rectsOver(const at::Tensor &mask) {
    Rects found;
    coverWithin(mask.cpu(), {{{0, mask.size(0)}, {0, mask.size(1)}}}, MostSplits, found);
    return merged(std::move(found));
}

} // namespace blindspot
