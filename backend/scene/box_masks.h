#pragma once

#include "core/card.h"
#include "core/frame.h"

namespace blindspot {

// Bird's-eye masks from a frame's boxes, cell for cell as the papers' code draws those that it is scored against.
//
//     truth        A corner's cell               Face     Hidden boxes, of visibility 1
//     lift-splat   round((x - least) / cell)     bottom   count
//     cvt          the same, from the greatest   bottom   are left out, unless a later box covers them
//     simple-bev   int((x - least) / cell - .5)  top      are left out, whatever covers them
//
// Cross-View Transformers also leave emergency vehicles out of "vehicle". Without a "truth", the rules are the first.

/// For each head of masks that has a grid, and a class that boxes have. Its other classes are left out of the scores.
/// The frame must have calibration. Throws BadInput if a card's "truth" has no such class, or too many cells.
std::vector<BoxMasks> drawBoxMasks(const Frame &frame, const Card &card);

} // namespace blindspot
