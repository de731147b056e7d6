#pragma once

#include "core/frame.h"
#include "graph/graph.h"

namespace blindspot {

/// What a model with history has of the frames before this one. A scene's first frame has an empty one.
struct Past {
    struct Earlier {
        Frame frame;    ///< With pixels only for a model that takes several frames at once.
        Tensors pixels; ///< By view, as [1, 3, height, width], where they are not the frame's own.
    };

    std::vector<Earlier> frames; ///< The latest first.
    Tensors states;              ///< For each state among the card's arguments. Without any, they are zeros.

    /// Of several frames that are taken at once, the one that is `back` before this. The earliest fills the rest.
    const Earlier &frameBack(size_t back) const { return frames.at(std::min(back, frames.size()) - 1); }
    /// How many frames' views are the graph's inputs. A first frame repeats its own pixels, attacked or not.
    int64_t inputFrames(const InputCard &card) const { return frames.empty() ? 1 : card.frames; }
};

} // namespace blindspot
