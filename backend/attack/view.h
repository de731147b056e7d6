#pragma once

#include "core/selection.h"

#include "graph/graph.h"

namespace blindspot {

struct Past;

/// A view that has selected pixels. Its tensors are [1, channels, height, width] with the channels last in memory.
struct SelectedView {
    size_t index = 0;
    std::string camera;
    at::Tensor bytes;         ///< The clean image, from 0 to 255.
    at::Tensor mask;          ///< One boolean channel.
    bool standsAlone = false; ///< It is a labelled image, which shares its frame only to fill a batch.
};

at::Tensor viewBytes(const Frame &frame, size_t view, at::Device device);
std::vector<SelectedView> selectedViews(const Frame &frame, const Selection &selection, at::Device device);

/// [views, 3, height, width] on the host, with zeros for the views that are not selected.
at::Tensor overAllViews(const Frame &frame, const std::vector<SelectedView> &views,
                        const std::function<at::Tensor(size_t)> &ofSelectedView);

std::vector<std::string> camerasOf(const std::vector<SelectedView> &views);
/// One tensor for each view.
Tensors cleanPixels(const std::vector<SelectedView> &views, at::ScalarType type);

/// In place, by 255. Given a plain number, CUDA would multiply by its inverse, and round otherwise than the CPU.
at::Tensor divideLevels(const at::Tensor &levels);
/// From bytes to [0, 1].
at::Tensor toPixels(const at::Tensor &bytes, at::ScalarType type);

/// Of the frame and the earlier ones that the model takes with it, as [1, 3, height, width].
at::Tensor givenView(const Frame &frame, const Past *past, size_t view, at::Device device, at::ScalarType type);

} // namespace blindspot
