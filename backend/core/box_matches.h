#pragma once

#include "core/array.h"

namespace blindspot {

/// A detector's classes as [views, queries], and its boxes as [views, queries, 4]: centre x, centre y, width, height.
struct QueryBoxes {
    Array<int32_t> classes;
    Array<float> boxes;
};

/// By query, counted through all views. Both are false for a query that found no object.
struct BoxMatches {
    std::vector<bool> isLost;   ///< Of the earlier boxes.
    std::vector<bool> isGained; ///< Of the later ones.
};

/// Pairs boxes of one view and class whose IoU is a half or more, whichever queries found them, each at most once.
/// It takes the views that `before` has classes for.
BoxMatches matchBoxes(const QueryBoxes &before, const QueryBoxes &now, int32_t noObject);

} // namespace blindspot
