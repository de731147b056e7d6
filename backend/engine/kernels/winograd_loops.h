#pragma once

#include "graph/convolution.h"

/// 3x3 convolution by Winograd's F(4x4, 3x3), which takes a quarter of the multiplications. It differs from the direct
/// sum by rounding alone.
namespace blindspot::winograd {

/// Whether it applies, and there are channels and pixels enough to pay for the transforms.
bool suits(const Shape &weightSizes, at::ScalarType type, const Convolution &settings, const Shape &inputSizes);

/// The weights as convolve() reads them. They stay 3x3: transformed ahead of time, they would be four times as large.
at::Tensor pack(const at::Tensor &weight);
at::Tensor unpack(const at::Tensor &packed);

/// `bias` may be undefined.
at::Tensor convolve(const at::Tensor &input, const at::Tensor &packed, const at::Tensor &bias, const Shape &padding);

/// `sum` must be channels-last.
void convolveAndAdd(const at::Tensor &input, const at::Tensor &packed, const Shape &padding, const at::Tensor &sum);

/// What convolve() allocates besides its result.
int64_t scratchElements(int64_t outputChannels, const Shape &inputSizes, const Shape &padding);

/// The time that convolve() takes, as a share of the direct sum's.
constexpr double RelativeWork = 0.4;

} // namespace blindspot::winograd
