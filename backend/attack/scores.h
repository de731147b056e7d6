#pragma once

#include "attack/truth.h"

#include <ATen/core/Tensor.h>

namespace blindspot {

/// A model's output, taken apart. All have the classes, or a box's four numbers, on axis 1.
struct Answer {
    at::Tensor classes; ///< The winners.
    at::Tensor logProbabilities;
    at::Tensor boxes; ///< Only a detector's.
};

/// All of a prediction but its loss.
Prediction describe(const Answer &answer, const at::Tensor &cleanClasses, const Truth &truth);

} // namespace blindspot
