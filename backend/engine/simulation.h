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
};

/// Follows a schedule as Executor does, with sizes in the place of tensors.
/// `lossBytes` is what the loss needs beside the logits and their gradient.
Forecast simulate(const Program &program, const Schedule &schedule, int64_t lossBytes);

} // namespace blindspot
