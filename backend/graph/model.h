#pragma once

#include "core/frame.h"
#include "core/head_proposal.h"
#include "graph/card/past.h"

#include <filesystem>

namespace blindspot {

class SavedModel;

/// A model's graph from RGB pixels in [0, 1], shaped [views, 3, height, width], to its logits, with the classes on
/// axis 1. The card's steps are part of the graph, the frame's calibration and points are its frameInputs, and no value
/// in it is ever changed in place.
///
/// A detector gives [views, classes + 4, queries]: its logits, and then its boxes. Points give [1, classes, points], a
/// grid faces up, and a model's own loss is [1, 1]. Depth is [views, 1, rows, columns], and a trajectory [1, 2,
/// waypoints]. Several heads lie flattened side by side on axis 1, in a row for each view if all have one, and
/// otherwise in one.
///
/// A 3D detector gives its logits and then its codes, as Box3dOutputs has them. The states for the next frame follow
/// the heads. Those of `past` are frameInputs, and the earlier frames that the model takes at once are further views.
///
/// Throws BadInput, naming the file, if it cannot be run or does not take this frame.
/// `*opened` is the file as an earlier call with this card left it there, which is then not read again, or null.
Graph loadModel(const std::filesystem::path &path, const Card &card, const Frame &frame, const Past &past = {},
                bool namesWeights = false, std::shared_ptr<SavedModel> *opened = nullptr);

/// The graph's frameInputs for another frame, with the same card and sizes of images. Nothing if that frame needs a
/// graph of its own.
std::optional<Tensors> frameInputsFor(const Graph &graph, const Card &card, const Frame &frame, const Past &past);

/// All that the model returns, whatever the card says of it. Throws as loadModel() does.
std::vector<OutputInfo> listOutputs(const std::filesystem::path &path, Card card, const Frame &frame);

} // namespace blindspot
