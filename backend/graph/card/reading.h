#pragma once

#include "graph/card/steps.h"

namespace blindspot {

// What a card leaves open about a model's output. Errors are UnsupportedModel, and offer the cards that would fit.

/// {"output": {`keys`}}.
std::string cardWith(const std::string &keys);

/// Whether it is plainly [1, views, classes, height, width], and the card names no axis.
bool hasViewsBeforeClasses(const Shape &sizes, const OutputCard &card, const InputShape &input);

/// Whether masks are given as one logit a cell, with no axis for it.
bool lacksClassAxis(const Shape &sizes, const OutputCard &card, const InputShape &input);

/// Sentences on which outputs and axes were taken for the classes, where the card does not say.
/// Throws if a shape can as well be read in another way.
std::string readShapes(const std::vector<OutputInfo> &outputs, const Card &card, const std::vector<HeadOutput> &heads,
                       const InputShape &input);

/// Also if the probabilities are resized, averaged or joined to others after that.
bool endsInSigmoid(const Graph &graph, size_t head);

struct Uncovered {
    std::string sentence; ///< Empty if nothing was found.
    std::string scores;   ///< "softmax" or "sigmoid", if the logits must be worked back from such probabilities.
};

/// Takes away a softmax or a sigmoid that one of the graph's heads ends in, whose probabilities have no gradient once
/// they round to 0 or 1. `scores` is what the card says of them. Throws if it is open whether classes may overlap.
Uncovered uncoverLogits(Graph &graph, size_t head, const std::string &scores, const Frame &frame);

/// The same for a model whose calls cannot be changed. `ending` is "softmax", "sigmoid" or empty.
Uncovered workBackFrom(const std::string &ending, const std::vector<HeadOutput> &heads, size_t head,
                       const Frame &frame);

} // namespace blindspot
