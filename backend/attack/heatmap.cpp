#include "attack/heatmap.h"

#include "attack/tensor_array.h"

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

Heatmap HeatmapBuilder::finish(double top) const {
    const at::Tensor shares = top > 0 ? cells_.div(top) : cells_.mul(0);
    return {toArray<uint8_t>(shares.mul_(255).round_().clamp_(0, 255)), cellPixels_, top};
}

Heatmap HeatmapBuilder::finishClipped() const {
    const Array<float> cells = toArray<float>(cells_);
    std::vector<float> nonZero;
    // A sample is enough for the scale, unless so few cells are lit that it misses them.
    for (size_t stride = 13; stride > 0 && nonZero.size() < 1000; stride /= 13) {
        nonZero.clear();
        for (size_t cell = 0; cell < cells.elements().size(); cell += stride) {
            if (cells.data()[cell] > 0)
                nonZero.push_back(cells.data()[cell]);
        }
    }
    if (nonZero.empty())
        return finish(0);
    const auto top = nonZero.end() - 1 - std::ssize(nonZero) / 200;
    std::ranges::nth_element(nonZero, top);
    return finish(*top);
}

} // namespace blindspot
