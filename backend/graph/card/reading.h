#pragma once

#include "core/card.h"
#include "core/frame.h"
#include "graph/graph.h"

// What a card leaves open about a model's output. Errors are UnsupportedModel, and offer the cards that would fit.
namespace blindspot {

struct OutputShape {
    std::string name;
    Shape sizes;
};

/// Sentences on which output and axis were taken for the classes, where the card does not say.
/// Throws if the shape can as well be read in another way.
std::string readShapes(const std::vector<OutputShape> &outputs, const Card &card, const Frame &frame);

/// Takes away a softmax or a sigmoid that the graph ends in, whose probabilities have no gradient once they round to 0
/// or 1. Returns a sentence that says so, or nothing if there is none. Throws if classes may overlap.
std::string uncoverLogits(Graph &graph, const OutputCard &card, const Frame &frame);

} // namespace blindspot
