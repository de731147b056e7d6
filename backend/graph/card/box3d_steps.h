#pragma once

#include "graph/card/steps.h"

namespace blindspot {

/// A 3D detector's class scores as [1, classes, ...], and its codes as [1, 10 for each task, ...]. The last axes are
/// the queries, or the rows along y and the columns along x of CenterPoint's maps.
struct Box3dOutputs {
    at::Tensor scores;
    at::Tensor codes;
    Shape taskClasses;
};

/// Throws UnsupportedModel, with the end of a sentence that lists the outputs.
Box3dOutputs findBoxes3d(const std::vector<NamedOutput> &outputs, const OutputCard &card);

} // namespace blindspot
