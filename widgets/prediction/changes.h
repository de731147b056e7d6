#pragma once

#include "core/box_matches.h"
#include "widgets/prediction/class_maps.h"

// What differs between a clean prediction and an attacked one.
namespace blindspot {

/// As flatMap(), with the class that each cell lost, or that it gained if it was empty, and NoClass where it is the
/// same. From above, a column shows its highest voxel that lost a class, whatever lies over it.
Array<int32_t> changedMap(const Prediction &clean, const Prediction &attacked, size_t map, const VoxelCut &cut);

/// Changed cells in their class's colour, never a dark one, and the others as a dim grey `ground`. It is no larger than
/// `room`, and a pixel that stands for several cells is changed if any of them is.
QImage changedImage(const Array<int32_t> &changes, const Array<int32_t> &ground, const OutputCard &card, QSize room);

/// The classes that lost cells, none of which is in a changedMap() from above: a thinned map can miss a small object.
std::vector<int> undrawnLosses(const Prediction &clean, const Prediction &attacked, int emptyClass);

/// As a detector's figures count them.
BoxMatches changedBoxes(const Prediction &clean, const Prediction &attacked);

/// "12%", or for a detector "18 of 61 lost, 2 new".
QString changeText(const Prediction &attacked, const OutputCard &card);

} // namespace blindspot
