#pragma once

#include "core/card.h"
#include "graph/graph.h"

#include <filesystem>

namespace blindspot {

struct FrameSize {
    int64_t views = 0;
    int64_t height = 0;
    int64_t width = 0;
};

/// A model's graph from RGB pixels in [0, 1], shaped [views, 3, height, width], to its logits. The card's input steps
/// are part of the graph, and no value in it is ever changed in place.
/// Throws BadInput, naming the file, if it cannot be run or does not take frames of that size.
Graph loadModel(const std::filesystem::path &path, const InputCard &card, FrameSize frame);

} // namespace blindspot
