#include "attack/heatmap.h"

#include "graph/tensor_array.h"

#include <ATen/ceil_div.h>
#include <ATen/ops/zeros.h>

#include <algorithm>

namespace blindspot {
namespace {

constexpr int LongestSide = 400;

} // namespace

HeatmapBuilder::HeatmapBuilder(const Frame &frame, at::Device device)
    : cellPixels_(at::ceil_div<int>(std::max(frame.height(), frame.width()), LongestSide)),
      cells_(at::zeros({std::ssize(frame.cameras), at::ceil_div<int>(frame.height(), cellPixels_),
                        at::ceil_div<int>(frame.width(), cellPixels_)},
                       device)) {}

Heatmap HeatmapBuilder::finish(double top) const {
    const at::Tensor shares = top > 0 ? cells_.div(top) : cells_.mul(0);
    return {toArray<uint8_t>(shares.mul_(255).round_().clamp_(0, 255)), cellPixels_, top};
}

Heatmap HeatmapBuilder::finishWideRange() const {
    constexpr double Power = 3;
    const double top = strongest();
    if (top == 0)
        return finish(0);
    return {toArray<uint8_t>(cells_.div(top).pow_(1 / Power).mul_(255).round_()), cellPixels_, top, Power};
}

} // namespace blindspot
