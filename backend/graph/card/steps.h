#pragma once

#include "core/card.h"
#include "core/frame.h"
#include "graph/formats/saved_model.h"

// What a card puts in front of a model and behind it, in ATen calls. Errors are UnsupportedModel.
namespace blindspot {

/// From [views, 3, height, width], RGB in [0, 1], to the images as the model takes them, without a batch axis.
at::Tensor modelImages(const at::Tensor &pixels, const InputCard &card);

/// An argument other than the images, without a batch axis.
at::Tensor furtherInput(const ArgumentCard &argument, const InputCard &card, const Frame &frame);

/// The logits with the classes on axis 1, in the layout that loadModel() describes.
at::Tensor logitsAmong(const std::vector<NamedOutput> &outputs, const OutputCard &card, const Frame &frame);

/// Turns the axes after the first two so that rows run backwards from the car's front, columns to its right, and
/// heights up.
at::Tensor facingUp(const at::Tensor &cells, const GridCard &grid);

/// For each of `points`, its row, column and height after facingUp(), as shares of the grid's range.
at::Tensor placesInGrid(const Frame &frame, const GridCard &grid);

} // namespace blindspot
