#include "attack/heatmap.h"

#include "attack/tensor_array.h"

#include <ATen/ops/avg_pool2d.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/zeros.h>

#include <algorithm>

namespace blindspot {
namespace {

constexpr int LongestSide = 400;

int dividedUp(int total, int part) { return (total + part - 1) / part; }

} // namespace

HeatmapBuilder::HeatmapBuilder(size_t views, int height, int width)
    : cellPixels_(dividedUp(std::max(height, width), LongestSide)),
      cells_(at::zeros({static_cast<int64_t>(views), dividedUp(height, cellPixels_), dividedUp(width, cellPixels_)})) {}

void HeatmapBuilder::addLargest(size_t view, const at::Tensor &values) {
    const at::Tensor pooled = at::max_pool2d(values.abs(), cellPixels_, cellPixels_, 0, 1, /*ceil_mode=*/true);
    cells_[static_cast<int64_t>(view)].copy_(pooled[0].amax(0));
}

void HeatmapBuilder::addMean(size_t view, const at::Tensor &values) {
    const at::Tensor pooled = at::avg_pool2d(values, cellPixels_, cellPixels_, 0, /*ceil_mode=*/true, false);
    cells_[static_cast<int64_t>(view)].copy_(pooled[0].abs().mean(0));
}

Heatmap HeatmapBuilder::finish(double top) const {
    const at::Tensor shares = top > 0 ? cells_.div(top) : cells_.mul(0);
    return {toArray<uint8_t>(shares.mul_(255).round_().clamp_(0, 255)), cellPixels_, top};
}

Heatmap HeatmapBuilder::finishClipped() const {
    const Array<float> cells = toArray<float>(cells_);
    std::vector<float> nonZero;
    std::ranges::copy_if(cells.elements(), std::back_inserter(nonZero), [](float cell) { return cell > 0; });
    if (nonZero.empty())
        return finish(0);
    const auto top = nonZero.end() - 1 - std::ssize(nonZero) / 200;
    std::ranges::nth_element(nonZero, top);
    return finish(*top);
}

} // namespace blindspot
