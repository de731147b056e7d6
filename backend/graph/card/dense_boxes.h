#pragma once

#include "graph/card/steps.h"

// A 2D detector that answers at every anchor. Errors are UnsupportedModel, with a clause on what its card needs.
namespace blindspot {

inline bool isDenseDetector(const OutputCard &card) {
    return card.isBoxes() && !card.code.empty() && card.code != "detr";
}

/// The places of the outputs that hold its boxes and its anchors, if they are apart from its scores.
std::vector<size_t> placesOfDenseBoxes(const OutputCard &card, const std::vector<OutputInfo> &outputs);

/// As [views, scores + box numbers, anchors], with the model's own numbers. YOLOv5's first score is its objectness,
/// and RetinaNet's four deltas are followed by their anchor's corners. Sets `read.boxNumbers`.
at::Tensor packDenseBoxes(const at::Tensor &chosen, const std::vector<NamedOutput> &outputs, HeadOutput &read,
                          int64_t views);

} // namespace blindspot
