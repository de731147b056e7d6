#include "attack/heads/depth_truth.h"

#include "core/input_geometry.h"
#include "graph/card/grid.h"
#include "graph/tensor_array.h"

#include <ATen/ops/grid_sampler.h>
#include <ATen/ops/stack.h>

namespace blindspot {
namespace {

/// `places` is [points, 3]: across, down and depth.
DepthPoints withinImage(const at::Tensor &places, const InputGeometry &input, const std::vector<double> &range) {
    const auto isBetween = [&](int64_t column, double least, double most) {
        return places.select(1, column).ge(least).logical_and(places.select(1, column).le(most));
    };
    const auto share = [](int64_t part, int64_t whole) {
        return static_cast<double>(part) / static_cast<double>(whole);
    };
    const at::Tensor kept = isBetween(0, 0, share(input.cropped.width, input.padded.width))
                                .logical_and(isBetween(1, 0, share(input.cropped.height, input.padded.height)))
                                .logical_and(isBetween(2, range.at(0), range.at(1)))
                                .nonzero()
                                .flatten();
    const auto column = [&](int64_t index) { return places.select(1, index).index_select(0, kept); };
    return {column(2), column(0), column(1), kept};
}

} // namespace

void DepthPoints::moveTo(at::Device device) {
    for (at::Tensor *tensor : {&depths, &across, &down, &cells})
        *tensor = tensor->defined() ? tensor->to(device) : *tensor;
}

at::Tensor DepthPoints::valuesIn(const at::Tensor &map) const {
    if (cells.defined())
        return map.flatten().index_select(0, cells);
    constexpr int64_t Bilinear = 0;
    constexpr int64_t Border = 1;
    const at::Tensor grid = at::stack({across, down}, 1).mul(2).sub(1).view({1, 1, -1, 2});
    return at::grid_sampler(map.contiguous(), grid, Bilinear, Border, /*align_corners=*/false).flatten();
}

std::vector<DepthPoints> lidarDepths(const Frame &frame, const Card &card) {
    if (frame.points.empty() || frame.calibration.empty())
        return {};
    const at::Tensor points = toTensor(frame.points).narrow(1, 0, 3).to(at::kDouble);
    std::vector<DepthPoints> views(frame.cameras.size());
    for (size_t view = 0; view < views.size(); ++view) {
        const InputGeometry input(card.input, frame.sizeOf(view));
        const Array<double> projected =
            toArray<double>(transformed(points, toTensor(frame.calibration.lidarToCamera.slice(view)))
                                .matmul(toTensor(frame.calibration.intrinsics.slice(view)).t()));
        std::map<std::pair<double, double>, double> nearest;
        for (int64_t point = 0; point < points.size(0); ++point) {
            const double *scaled = projected.data() + 3 * point;
            if (scaled[2] > 0 && std::isfinite(scaled[0] + scaled[1] + scaled[2])) {
                double &depth =
                    nearest
                        .try_emplace({std::floor(scaled[0] / scaled[2]), std::floor(scaled[1] / scaled[2])}, scaled[2])
                        .first->second;
                depth = std::min(depth, scaled[2]);
            }
        }
        std::vector<double> places;
        for (const auto &[pixel, depth] : nearest)
            places.insert(places.end(), {((pixel.first + 0.5) * input.scaleAcross() - static_cast<double>(input.left)) /
                                             static_cast<double>(input.padded.width),
                                         ((pixel.second + 0.5) * input.scaleDown() - static_cast<double>(input.top)) /
                                             static_cast<double>(input.padded.height),
                                         depth});
        if (!places.empty())
            views[view] = withinImage(toTensor(Array<double>({std::ssize(nearest), 3}, std::move(places))), input,
                                      card.output.depthRange);
        views[view].cells.reset();
    }
    return std::ranges::any_of(views, &DepthPoints::count) ? views : std::vector<DepthPoints>();
}

DepthPoints cellDepths(const at::Tensor &depths, const Card &card, Extent image) {
    const auto centres = [&](int64_t axis) {
        return depths.new_ones(depths.sizes()).cumsum(axis).sub_(0.5).div_(depths.size(axis)).flatten();
    };
    return withinImage(at::stack({centres(1), centres(0), depths.flatten()}, 1), InputGeometry(card.input, image),
                       card.output.depthRange);
}

} // namespace blindspot
