#pragma once

#include "attack/score.h"
#include "attack/view.h"

namespace blindspot {

/// The parts of a frame that are attacked each for itself: its selected views, or else the frame as one.
struct Samples {
    const std::vector<SelectedView> &views;
    bool areViews = false;
    std::vector<bool> isFinished = std::vector(count(), false); ///< Fooled, and left as it is.

    size_t count() const { return areViews ? views.size() : 1; }
    /// The sample that a selected view, or a tensor of the parameters, belongs to.
    size_t of(size_t place) const { return areViews ? place : 0; }

    double lossIn(const Score &score, size_t sample) const {
        return areViews ? score.rowLosses.at(views[sample].index) : score.prediction.loss;
    }
    bool isFooledIn(const Score &score, size_t sample) const {
        return areViews ? score.isRowFooled.at(views[sample].index) : score.isFooled();
    }
    /// Up to a constant.
    double wrongCellsIn(const Score &score, size_t sample) const {
        const std::vector<double> &right = score.rowRightCells;
        return areViews && !right.empty() ? -right.at(views[sample].index)
                                          : -std::accumulate(right.begin(), right.end(), 0.0);
    }
};

} // namespace blindspot
