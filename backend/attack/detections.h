#pragma once

#include "protocol/scores.h"

namespace blindspot {

/// As a Prediction has them.
struct Boxes {
    Array<int32_t> classes;
    Array<float> boxes;
};

/// Over the views that `before` has classes for. Each box is matched at most once.
Detections compareDetections(const Boxes &before, const Boxes &now, int32_t noObject);

} // namespace blindspot
