#pragma once

#include "engine/schedule.h"

namespace blindspot {

/// What a schedule will take. Bytes leave out the weights, and the tensors that exist before it starts.
struct Forecast {
    int64_t peakBytes = 0;
    int64_t remainingBytes = 0;     ///< Still held when it ends.
    std::vector<int64_t> heldBytes; ///< When the forward pass ends, by the node that made them.
    Work work;
    Work repeatedWork; ///< The part of `work` that recomputes.
    Work layOutWork;   ///< The part that lays weights out.
};

/// What a step does besides its calls.
struct StepExtras {
    int64_t lossBytes = 0;       ///< What the loss needs beside the logits and their gradient.
    bool laysOutWeights = false; ///< For each pullback, since they are not kept in its layout.
};

/// Follows a schedule as Executor does, with sizes in the place of tensors.
Forecast simulate(const Program &program, const Schedule &schedule, StepExtras extras = {});

} // namespace blindspot
