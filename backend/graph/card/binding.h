#pragma once

#include "graph/card/reading.h"
#include "graph/card/steps.h"

namespace blindspot {

/// A model with its card's steps and one frame's further inputs, as a function of the pixels.
struct Binding {
    PixelFunction function;
    at::ScalarType pixelType = at::kFloat;
    Shape imageSizes; ///< As the model is given them.
    std::shared_ptr<std::vector<OutputShape>> outputs =
        std::make_shared<std::vector<OutputShape>>(); ///< Once it has run.
};

/// `hasBatchAxis` is for the arguments whose sizes the file does not give.
/// Throws UnsupportedModel if the card, the frame and what the file declares do not fit together.
Binding bind(const std::shared_ptr<SavedModel> &model, const Card &card, const Frame &frame, bool hasBatchAxis);

} // namespace blindspot
