#pragma once

#include "attack/ascent.h"

namespace blindspot {

/// Makes the step that of a frame with these scores, and adds them to the point.
inline void record(const std::optional<AttackScores> &scores, FrameScore frame, Step &step, CurvePoint &point) {
    if (scores) {
        frame.clean = scores->clean.prediction.figures();
        frame.noise = scores->noise.prediction.figures();
        frame.lossCells = scores->clean.tally.lossCells;
        step.prediction = scores->attacked.prediction.figures();
        point.clean += scores->clean.tally;
        point.attacked += scores->attacked.tally;
        point.noise += scores->noise.tally;
    }
    step.scored = std::move(frame);
}

} // namespace blindspot
