#pragma once

#include <ATen/core/Tensor.h>

#include <array>
#include <vector>

namespace blindspot {

/// Places along one axis, up to but without `end`.
struct Span {
    int64_t begin = 0;
    int64_t end = 0;

    auto operator<=>(const Span &) const = default;
    int64_t size() const { return std::max<int64_t>(end - begin, 0); }
    Span within(Span other) const { return {std::max(begin, other.begin), std::min(end, other.end)}; }
    Span joinedWith(Span other) const { return {std::min(begin, other.begin), std::max(end, other.end)}; }
    Span from(int64_t origin) const { return {begin - origin, end - origin}; }
};

/// A rectangle of an image or a feature map: its rows, and its columns.
using Rect = std::array<Span, 2>;
using Rects = std::vector<Rect>;

inline int64_t areaOf(const Rect &rect) { return rect[0].size() * rect[1].size(); }
int64_t areaOf(const Rects &rects);
inline Rect overlapOf(const Rect &one, const Rect &other) { return {one[0].within(other[0]), one[1].within(other[1])}; }

/// A few rectangles that cover these and do not overlap.
Rects merged(Rects rects);
/// The same for the cells of a boolean [rows, columns] that are set.
Rects rectsOver(const at::Tensor &mask);

} // namespace blindspot
