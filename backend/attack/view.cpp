#include "attack/view.h"

#include "graph/card/past.h"
#include "graph/tensor_array.h"

#include <ATen/ops/zeros.h>

namespace blindspot {

at::Tensor viewBytes(const Frame &frame, size_t view, at::Device device) {
    return toTensor(frame.pixels.slice(view)).unsqueeze(0).permute({0, 3, 1, 2}).to(device);
}

std::vector<SelectedView> selectedViews(const Frame &frame, const Selection &selection, at::Device device) {
    std::vector<SelectedView> views;
    for (size_t index = 0; index < frame.cameras.size(); ++index) {
        if (!selection.touches(frame.cameras[index]))
            continue;
        const at::Tensor mask = toTensor(selectionMask(selection, frame, frame.cameras[index]));
        views.push_back({index, frame.cameras[index], viewBytes(frame, index, device),
                         mask.to(device, at::kBool).unsqueeze(0).unsqueeze(0), !frame.viewClasses.empty()});
    }
    return views;
}

at::Tensor overAllViews(const Frame &frame, const std::vector<SelectedView> &views,
                        const std::function<at::Tensor(size_t)> &ofSelectedView) {
    at::Tensor all = at::zeros(frame.planarShape());
    for (size_t view = 0; view < views.size(); ++view)
        all[static_cast<int64_t>(views[view].index)].copy_(ofSelectedView(view)[0]);
    return all;
}

std::vector<std::string> camerasOf(const std::vector<SelectedView> &views) {
    std::vector<std::string> cameras;
    std::ranges::transform(views, std::back_inserter(cameras), &SelectedView::camera);
    return cameras;
}

Tensors cleanPixels(const std::vector<SelectedView> &views, at::ScalarType type) {
    Tensors pixels;
    for (const SelectedView &view : views)
        pixels.push_back(toPixels(view.bytes, type));
    return pixels;
}

at::Tensor divideLevels(const at::Tensor &levels) { return levels.div_(levels.new_full({}, 255)); }

at::Tensor toPixels(const at::Tensor &bytes, at::ScalarType type) { return divideLevels(bytes.to(type)); }

at::Tensor givenView(const Frame &frame, const Past *past, size_t view, at::Device device, at::ScalarType type) {
    const size_t views = frame.cameras.size();
    if (view < views)
        return toPixels(viewBytes(frame, view, device), type);
    const Past::Earlier &earlier = past->frameBack(view / views);
    const at::Tensor &changed = earlier.pixels.at(view % views);
    return changed.defined() ? changed.to(device) : toPixels(viewBytes(earlier.frame, view % views, device), type);
}

} // namespace blindspot
