#pragma once

#include "protocol/objects.h"

namespace blindspot {

/// The connected parts of each class in a prediction's pictured maps, the largest first and without names. Cells touch
/// at edges and corners. `background`, specks of a few cells, and all but the 300 largest are left out.
std::vector<ObjectKey> connectedParts(const Prediction &prediction, int background);

/// The class that one of the data set's categories, such as "vehicle.bus.rigid", is called in the head, if it has one.
std::optional<int> classOfCategory(const std::string &category, const OutputCard &head);

} // namespace blindspot
