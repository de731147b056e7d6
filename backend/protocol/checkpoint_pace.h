#pragma once

#include "protocol/scores.h"

namespace blindspot {

/// How long a job waits after one checkpoint before it sends the next, which has these tensors and this curve.
/// Steps since the last are stored all the same, and are computed again when the run resumes.
double secondsBetweenCheckpoints(double tensorBytes, std::span<const CurvePoint> curve);

} // namespace blindspot
