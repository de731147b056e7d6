#pragma once

#include "attack/heads/losses.h"

// Which cells of an output the loss is taken over. `cells` is any tensor of the output's shape with a 1 on axis 1.
namespace blindspot {

/// The output's last rows, which belong to the views that only fill a batch.
inline int64_t fillerRowsOf(const Frame &frame, const Shape &output) {
    return output[0] == std::ssize(frame.cameras) ? frame.fillerViews : 0;
}

/// These broadcast against `cells`. For things that do not lie on a grid, `down` and `across` give their places.
at::Tensor aimedCells(const Aim &aim, const at::Tensor &cells);
at::Tensor aimedCells(const Aim &aim, const at::Tensor &cells, const at::Tensor &down, const at::Tensor &across);

/// The cells that an object covers in the pictured maps. Throws BadInput if those are not this output's.
at::Tensor objectCells(const ObjectKey &key, const at::Tensor &cells, const at::Tensor &pointPlaces = {});

/// Makes the terms ignore the filler rows and, if it is defined, all but `isAimed`.
/// Throws BadInput, saying that the area holds `nothing`, if no cell is left.
void chooseCells(LossTerms &terms, const at::Tensor &cells, int64_t fillerRows, const at::Tensor &isAimed,
                 const std::string &nothing);

} // namespace blindspot
