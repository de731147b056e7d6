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

/// A prediction, with what only the worker needs of it.
struct Score {
    Prediction prediction{.changedShare = NAN};
    Tally tally{.frames = 1};
    std::vector<double> rowLosses;     ///< What each row of the output adds to the loss.
    std::vector<bool> isRowFooled;     ///< Whether every cell of it that counts is as the attack wants it.
    std::vector<double> rowRightCells; ///< Empty where the accuracy says nothing of how far the attack has come.

    bool isFooled() const { return std::ranges::find(isRowFooled, false) == isRowFooled.end(); }
    /// The loss is a mean over `cells`.
    void setLosses(std::vector<double> byRow, double cells);
    void setSize(const PerturbationSize &size) { prediction.size = tally.size = size; }
};

/// All but the loss.
Score describe(const Answer &answer, const Answer &clean, const Truth &truth);

} // namespace blindspot
