#pragma once

#include "graph/convolution.h"

/// Convolution of each channel with its own filter, on channels-last images.
namespace blindspot::depthwise {

bool suits(const Shape &weightSizes, at::ScalarType type, const Convolution &settings);

/// From [channels, 1, rows, columns] to [rows, columns, channels], and back. Both directions read this one layout.
at::Tensor pack(const at::Tensor &weight);
at::Tensor unpack(const at::Tensor &packed);

/// These write the channels-last `result`. They start from `start`, which is a bias, `result` itself, or undefined.
void convolve(const at::Tensor &input, const at::Tensor &packed, const Convolution &settings, const at::Tensor &start,
              const at::Tensor &result);
void pullBack(const at::Tensor &outputGradient, const at::Tensor &packed, const Convolution &settings,
              const at::Tensor &start, const at::Tensor &result);

/// What both take for 5x5 and 7x7 filters that slide a pixel at a time. For others it does nothing, and returns false.
bool slide(const at::Tensor &source, const at::Tensor &packed, const Convolution &settings, bool isBackward,
           const at::Tensor &start, const at::Tensor &result);

} // namespace blindspot::depthwise
