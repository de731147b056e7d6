#pragma once

#include "graph/card/reading.h"
#include "graph/card/steps.h"

namespace blindspot {

/// A model with its card's steps and one frame's further inputs, as a function of the pixels.
struct Binding {
    PixelFunction function;
    at::ScalarType pixelType = at::kFloat;
    Shape pixelSizes; ///< With the views of the earlier frames that it takes at once.
    Shape imageSizes; ///< As the model is given them.
    InputShape input;
    std::vector<FrameInput> frameInputs;

    struct Found {
        std::vector<OutputInfo> outputs;
        std::vector<HeadOutput> heads;
        std::vector<Shape> states;
    };
    std::shared_ptr<Found> found = std::make_shared<Found>(); ///< Once it has run.
};

/// Whether the file says that the model takes images of one channel.
bool declaresGrey(const SavedModel &model, const Card &card);

/// `hasBatchAxis` is for the arguments whose sizes the file does not give.
/// Throws UnsupportedModel if the card, the frame and what the file declares do not fit together.
Binding bind(const std::shared_ptr<SavedModel> &model, const Card &card, const Frame &frame, const Past &past,
             bool hasBatchAxis);

/// What `input` is on another frame. Undefined if it has another size there. Throws UnsupportedModel.
at::Tensor onOtherFrame(const FrameInput &input, const Card &card, const Frame &frame, const Past &past);

} // namespace blindspot
