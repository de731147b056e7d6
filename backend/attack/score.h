#pragma once

#include "protocol/scores.h"

namespace blindspot {

struct PerturbationSize {
    double linf = 0;
    double l2 = 0;
    double values = 1; ///< How many colour values the frame has, selected or not.

    Tally tally() const {
        return {{{total::Frames, 1}, {total::Linf, linf}, {total::L2, l2}, {total::ColourValues, values}}};
    }
};

/// A prediction, with what only the worker needs of it.
struct Score {
    Prediction prediction;
    Tally tally{{{total::Frames, 1}}};
    std::vector<double> rowLosses; ///< What each row of the output adds to the loss.
    std::vector<bool> isRowFooled; ///< Whether every cell of it that counts is as the attack wants it.
    /// Or for masks, their IoU. Empty where the labels say nothing of how far the attack has come.
    std::vector<double> rowRightCells;
    std::vector<double> rowFooledShares; ///< Of several passes, those that fooled the row. Empty for one pass.

    bool isFooled() const { return std::ranges::find(isRowFooled, false) == isRowFooled.end(); }

    /// The loss is a mean over `cells`.
    void setLosses(std::vector<double> byRow, double cells) {
        rowLosses = std::move(byRow);
        prediction.loss = std::accumulate(rowLosses.begin(), rowLosses.end(), 0.0);
        tally.totals[total::LossSum] = prediction.loss * cells;
        tally.totals[total::LossCells] = cells;
    }

    void setSize(const PerturbationSize &size) {
        tally.totals.merge(size.tally().totals);
        prediction.setFigures(size.tally());
    }
};

} // namespace blindspot
