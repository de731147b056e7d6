#pragma once

#include "core/card.h"
#include "core/frame.h"

#include <ATen/core/Tensor.h>

namespace blindspot {

/// Turns the axes after the first two so that rows run backwards from the car's front, columns to its right, and
/// heights up.
at::Tensor facingUp(const at::Tensor &cells, const GridCard &grid);

/// For each of `points`, its row, column and height after facingUp(), as shares of the grid's range.
at::Tensor placesInGrid(const Frame &frame, const GridCard &grid);

/// [points, 3] after a 4x4 matrix.
at::Tensor transformed(const at::Tensor &points, const at::Tensor &matrix);

} // namespace blindspot
