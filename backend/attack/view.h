#pragma once

#include "core/selection.h"

#include <ATen/core/Tensor.h>

namespace blindspot {

/// A view that has selected pixels. Its tensors are [1, channels, height, width] with the channels last in memory.
struct SelectedView {
    size_t index = 0;
    at::Tensor bytes; ///< The clean image, from 0 to 255.
    at::Tensor mask;  ///< One boolean channel.
};

at::Tensor viewBytes(const Frame &frame, size_t view, at::Device device);
std::vector<SelectedView> selectedViews(const Frame &frame, const Selection &selection, at::Device device);

/// From bytes to [0, 1].
at::Tensor toPixels(const at::Tensor &bytes, at::ScalarType type);

} // namespace blindspot
