#pragma once

#include "core/array.h"

namespace blindspot {

/// One frame's predicted boxes, each matched to the truth by a benchmark's rules. Average precision needs the scores
/// of all frames, so these are kept and not summed. A frame with no predictions has only its `trueCounts`.
struct Matches {
    enum class Rules : uint8_t { NuScenes, Coco };

    Rules rules = Rules::NuScenes;
    int frame = 0;             ///< Its number in the scene. With a box's place, it settles ties of scores.
    Array<int32_t> trueCounts; ///< By class, the true boxes that count.
    Array<int32_t> labels;     ///< These three are by predicted box.
    Array<double> scores;
    /// Bit n says that it matched at the rules' n-th distance or IoU, and bit 16 + n that it is left out there.
    Array<int32_t> hits;
    Array<double> errors; ///< nuScenes' five, for each box that matched at 2 m, in their order.
};

} // namespace blindspot
