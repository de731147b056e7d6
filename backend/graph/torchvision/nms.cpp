#include "graph/torchvision/operators.h"

#include <ATen/ops/tensor.h>

#include <algorithm>
#include <span>

namespace blindspot::torchvision {
namespace {

/// In the boxes' own precision, which decides the pairs that lie at the threshold.
template <class T> T overlapOf(const T *first, const T *second) {
    const auto area = [](const T *box) { return (box[2] - box[0]) * (box[3] - box[1]); };
    const auto sharedSide = [&](int axis) {
        return std::max(T{0}, std::min(first[axis + 2], second[axis + 2]) - std::max(first[axis], second[axis]));
    };
    const T shared = sharedSide(0) * sharedSide(1);
    return shared / (area(first) + area(second) - shared);
}

template <class T> std::vector<int64_t> survivors(const T *boxes, std::span<const int64_t> order, double threshold) {
    std::vector<int64_t> kept;
    for (const int64_t box : order) {
        const auto suppresses = [&](int64_t better) {
            return static_cast<double>(overlapOf(boxes + 4 * better, boxes + 4 * box)) > threshold;
        };
        if (std::ranges::none_of(kept, suppresses))
            kept.push_back(box);
    }
    return kept;
}

} // namespace

at::Tensor nms(const at::Tensor &boxes, const at::Tensor &scores, double threshold) {
    TORCH_CHECK(boxes.dim() == 2 && boxes.size(1) == 4 && scores.dim() == 1 && scores.size(0) == boxes.size(0),
                "boxes are ", boxes.sizes(), " and scores ", scores.sizes(), ", where [N, 4] and [N] are needed");
    const at::Tensor corners = boxes.detach().cpu().contiguous();
    const at::Tensor order = scores.detach().cpu().argsort(/*stable=*/true, 0, /*descending=*/true).contiguous();
    const std::span places(order.const_data_ptr<int64_t>(), static_cast<size_t>(order.numel()));
    const std::vector<int64_t> kept = corners.scalar_type() == at::kDouble
                                          ? survivors(corners.const_data_ptr<double>(), places, threshold)
                                          : survivors(corners.const_data_ptr<float>(), places, threshold);
    return at::tensor(kept, at::kLong).to(boxes.device());
}

} // namespace blindspot::torchvision
