#pragma once

#include "core/card.h"
#include "graph/graph.h"

#include <filesystem>

namespace blindspot {

struct FrameSize {
    int64_t views = 0;
    int64_t height = 0;
    int64_t width = 0;

    bool operator==(const FrameSize &) const = default;
};

/// A model's graph from RGB pixels in [0, 1], shaped [views, 3, height, width], to its logits. The card's input steps
/// are part of the graph, and no value in it is ever changed in place.
/// With `hasBoxes` the output is [views, classes + 4, queries]: a detector's logits, and then its boxes.
/// Throws BadInput, naming the file, if it cannot be run or does not take frames of that size.
Graph loadModel(const std::filesystem::path &path, const InputCard &card, FrameSize frame, bool hasBoxes = false);

} // namespace blindspot
