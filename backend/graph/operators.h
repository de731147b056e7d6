#pragma once

#include <ATen/core/Tensor.h>

namespace blindspot {

/// Registers the operators that passes put into graphs. Each is written in ATen calls, so it runs on any device and
/// autograd differentiates it.
///
/// blindspot::read_view and write_view reach a tensor's elements by the strides that it had when the model was
/// exported, whatever strides it has now. blindspot::sample_sum is sampleSum(). blindspot::known asks a
/// trace for a tensor's elements. blindspot::gather_add gives `base`, [T, C], with `weights[p] * rows[sources[p]]`
/// added to its row `targets[p]` for every point p. blindspot::paste gives `base` with `parts` laid over it, which do
/// not overlap; `corners` has each one's first place on every axis. blindspot::attend is
/// `softmax(scale * query @ key.mT + sum(biases)) @ value`. blindspot::linear_of_rows is a linear layer on the input's
/// `rows`, none of which is taken twice; -1 stands for a row of zeros.
void registerOperators();

/// Where the part at `index` of a blindspot::paste lies in `base`.
at::Tensor pastedPart(const at::Tensor &base, at::IntArrayRef sizes, at::IntArrayRef corners, size_t index);

/// For each query, the weighted sum of bilinear samples at its points, with zeros outside the image.
/// `image` is [N, C, H, W]; `grid` is [N, Q, P, 2], as grid_sample takes it; `weights` is [N, Q, P], or absent for
/// ones. Returns [N, Q, C].
at::Tensor sampleSum(const at::Tensor &image, const at::Tensor &grid, const std::optional<at::Tensor> &weights,
                     bool alignCorners);

} // namespace blindspot
