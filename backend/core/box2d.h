#pragma once

#include "core/frame.h"
#include "core/matches.h"

namespace blindspot {

/// Left, top, width and height.
using BoxArea = std::array<double, 4>;

/// One class at one of a 2D detector's anchors or queries.
struct Box2d {
    int64_t anchor = 0;
    int label = 0;
    double score = 0;
    BoxArea area{}; ///< In the source image's pixels.
};

double iouOfAreas(const BoxArea &one, const BoxArea &other);

/// The part of `area` that lies within `bounds`.
BoxArea clippedTo(const BoxArea &area, const BoxArea &bounds);

/// Non-maximum suppression within each class. `boxes` are by falling score, and so are the `most` that are kept.
std::vector<Box2d> suppressOverlaps(std::span<const Box2d> boxes, double iou, size_t most);

/// By pycocotools' rules for boxes of all sizes. Each view's boxes are by falling score.
Matches cocoMatches(std::span<const std::vector<Box2d>> boxesByView, std::span<const ImageBox> truth, int classCount);

} // namespace blindspot
