#pragma once

#include <ATen/core/Tensor.h>

// The CPU's loops for blindspot::gather_add. All tensors are contiguous; the numbers are float or double.
namespace blindspot {

/// For each point, a row that it reads and a row that it adds to, as int64.
struct RowLinks {
    at::Tensor sources;
    at::Tensor targets;

    RowLinks reversed() const { return {targets, sources}; }
};

/// sums[targets[p]] += weights[p] * rows[sources[p]], in the points' order however many threads there are.
void addLinkedRows(const RowLinks &links, const at::Tensor &weights, const at::Tensor &rows, const at::Tensor &sums);

/// For each point, the dot product of rows[sources[p]] and others[targets[p]].
at::Tensor dotLinkedRows(const RowLinks &links, const at::Tensor &rows, const at::Tensor &others);

} // namespace blindspot
