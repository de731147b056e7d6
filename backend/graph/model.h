#pragma once

#include "core/card.h"
#include "core/frame.h"
#include "graph/graph.h"

#include <filesystem>

namespace blindspot {

/// A model's graph from RGB pixels in [0, 1], shaped [views, 3, height, width], to its logits, with the classes on
/// axis 1. The card's steps are part of the graph, the frame's calibration and points are constants in it, and no value
/// in it is ever changed in place.
///
/// A detector gives [views, classes + 4, queries]: its logits, and then its boxes. Points give [1, classes, points], a
/// grid faces up, and a model's own loss is [1, 1].
///
/// Throws BadInput, naming the file, if it cannot be run or does not take this frame.
Graph loadModel(const std::filesystem::path &path, const Card &card, const Frame &frame, bool namesWeights = false);

/// A named stretch of axis 1 of the graph's output.
struct OutputPart {
    std::string name;
    int64_t first = 0;
    int64_t size = 0;
};

/// By the card's keys for them: "logits", and for a detector "boxes". `channels` is the size of that axis.
std::vector<OutputPart> outputParts(const OutputCard &card, int64_t channels);

} // namespace blindspot
