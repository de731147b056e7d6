#pragma once

#include "engine/simulation.h"

namespace blindspot {

struct StepPlan {
    Schedule schedule;
    Forecast forecast;
};

/// The checkpointing that recomputes least while a step's tensors stay within `allowedBytes`.
/// If none does, the one that needs the least memory.
StepPlan planStep(const Program &program, int64_t lossBytes, int64_t allowedBytes);

} // namespace blindspot
