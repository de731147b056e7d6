#pragma once

#include "protocol/tasks.h"

namespace blindspot {

/// The frames that a universal perturbation or a patch is trained on, and those that it is scored on.
class FrameSplit {
public:
    FrameSplit(const task::Universal &task, int64_t seed);

    /// Each pass through the training frames has an order of its own.
    int trainingFrame(int64_t place) const;

    std::vector<int> heldOut;

private:
    std::vector<int> training_;
    int64_t seed_;
};

} // namespace blindspot
