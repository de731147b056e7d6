#pragma once

#include "core/card.h"
#include "core/frame.h"
#include "core/head_proposal.h"
#include "graph/card/past.h"
#include "graph/formats/saved_model.h"

namespace blindspot {

// What a card puts in front of a model and behind it, in ATen calls. Errors are UnsupportedModel.

/// From [views, 3, height, width], RGB in [0, 1], to the images as the model takes them, without a batch axis.
/// `viewSizes` are as a Frame has them.
at::Tensor modelImages(const at::Tensor &pixels, const InputCard &card, const std::vector<Extent> &viewSizes);

/// The size that the card brings all views to.
Extent modelImageSize(const InputCard &card, const Frame &frame);

/// An argument other than the images and the states, without a batch axis.
at::Tensor furtherInput(const ArgumentCard &argument, const InputCard &card, const Frame &frame, const Past &past);

/// What reading an output depends on, besides its card.
struct InputShape {
    int64_t views = 0;
    Extent image;       ///< As the model gets it.
    int64_t points = 0; ///< In the frame's lidar scan.
};

std::vector<OutputInfo> infoOf(const std::vector<NamedOutput> &outputs);

/// No card's file has this kind. It makes a head of features of each output that has a gradient.
constexpr std::string_view EveryOutput = "every output";

/// The card's heads among the model's outputs, and then `states`, in the layout that loadModel() describes.
/// Fills in `heads`.
at::Tensor packedHeads(const std::vector<NamedOutput> &outputs, const Card &card, const InputShape &input,
                       const Tensors &states, std::vector<HeadOutput> &heads);

/// The output that becomes this state, which was given with those sizes.
at::Tensor nextState(const std::vector<NamedOutput> &outputs, const ArgumentCard &state, at::IntArrayRef sizes);

} // namespace blindspot
