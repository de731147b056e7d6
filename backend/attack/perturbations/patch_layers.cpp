#include "attack/perturbations/patch_layers.h"

#include "core/vector3.h"
#include "engine/seed.h"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <torch/csrc/autograd/autograd.h>

#include <numbers>
#include <ranges>

namespace blindspot {
namespace {

// At full variation. Those of Thys et al., 2019, with a smaller shift.
constexpr double MostTurn = 20 * std::numbers::pi / 180;
constexpr double MostShift = 0.1;
constexpr double MostContrast = 0.2;
constexpr double MostLight = 0.1;

Vector3 columnOf(const PatchSighting &sighting, size_t column) {
    return {sighting.toImage.at(column), sighting.toImage.at(3 + column), sighting.toImage.at(6 + column)};
}

/// Where each pixel's centre lies on the texture, as [1, rows, columns, 2] from -1 to 1, and whether it is on it.
std::pair<at::Tensor, at::Tensor> placesOnTexture(const PatchSighting &sighting) {
    const Region &bounds = sighting.bounds;
    const at::Tensor xs = at::arange(bounds.width, at::kDouble).add_(bounds.x + 0.5).view({1, -1});
    const at::Tensor ys = at::arange(bounds.height, at::kDouble).add_(bounds.y + 0.5).view({-1, 1});
    const std::array columns{columnOf(sighting, 0), columnOf(sighting, 1), columnOf(sighting, 2)};
    const double determinant = columns[0].cross(columns[1]).dot(columns[2]);
    const auto inverseRow = [&](size_t row) {
        const Vector3 of = columns.at((row + 1) % 3).cross(columns.at((row + 2) % 3)) * (1 / determinant);
        return xs.mul(of[0]).add(ys, of[1]).add_(of[2]);
    };
    const at::Tensor nearness = inverseRow(2);
    const at::Tensor places =
        at::stack({inverseRow(0).div_(nearness), inverseRow(1).div_(nearness)}, 2).mul_(2).sub_(1);
    const at::Tensor isCovered =
        places.abs().lt(1).all(2).logical_and_(nearness.gt(0)).logical_and_(nearness.le(1 / NearestPatchDepth));
    return {places.nan_to_num_(0, 0, 0).clamp_(-1, 1).unsqueeze(0), isCovered.unsqueeze(0).unsqueeze(0)};
}

/// A camera averages what is finer than its pixels, so no attack may rely on that. Measured at the patch's centre.
Shape resolvedSize(const PatchSighting &sighting, const at::Tensor &texture) {
    const Vector3 centre = columnOf(sighting, 2) + (columnOf(sighting, 0) + columnOf(sighting, 1)) * 0.5;
    const auto along = [&](size_t column, int64_t texels) {
        const Vector3 edge = columnOf(sighting, column);
        const double pixels = (edge - centre * (edge[2] / centre[2])).length() / centre[2];
        return centre[2] > NearestPatchDepth && pixels < static_cast<double>(texels)
                   ? std::max<int64_t>(std::llround(pixels), 1)
                   : texels;
    };
    return {along(1, texture.size(2)), along(0, texture.size(3))};
}

at::Tensor sampled(const at::Tensor &texture, const at::Tensor &grid, const Shape &size) {
    constexpr int64_t Bilinear = 0;
    constexpr int64_t RepeatsEdges = 1;
    return at::grid_sampler(at::adaptive_avg_pool2d(texture, size), grid, Bilinear, RepeatsEdges,
                            /*align_corners=*/false);
}

} // namespace

at::Tensor randomTexture(at::IntArrayRef sizes, int64_t seed, uint64_t stream) {
    const uint64_t ofTextures = deriveSeed(static_cast<uint64_t>(seed), UINT64_MAX - 1);
    return at::empty(sizes).uniform_(0, 1, at::detail::createCPUGenerator(deriveSeed(ofTextures, stream)));
}

PatchLayers::PatchLayers(const Job &job, const std::vector<SelectedView> &views, const at::Tensor &texture,
                         uint64_t draw) {
    const PatchSpec patch = job.spec.patch.value_or(PatchSpec());
    const at::Generator generator = at::detail::createCPUGenerator(deriveSeed(
        deriveSeed(static_cast<uint64_t>(job.spec.attack.seed), draw), static_cast<uint64_t>(job.spec.frame)));
    const at::Tensor draws = at::empty({5}, at::kDouble).uniform_(-1, 1, generator).mul_(patch.variation);
    const auto drawn = [&](int64_t place) { return draws[place].item<double>(); };
    contrast_ = 1 + MostContrast * drawn(3);
    if (patch.variation > 0)
        light_ = at::empty(texture.sizes())
                     .uniform_(-1, 1, generator)
                     .mul_(patch.variation)
                     .add_(drawn(4))
                     .mul_(MostLight)
                     .to(texture.options());
    const PatchPose pose{MostTurn * drawn(0), MostShift * drawn(1), MostShift * drawn(2)};
    for (const PatchSighting &sighting : patchSightings(patch, job.frame, job.spec.frame, pose)) {
        const auto view = std::ranges::find(views, sighting.view, &SelectedView::index);
        if (view == views.end())
            continue;
        const auto [grid, isCovered] = placesOnTexture(sighting);
        const Region &bounds = sighting.bounds;
        const at::Tensor isSelected = view->mask.narrow(2, bounds.y, bounds.height).narrow(3, bounds.x, bounds.width);
        layers_.push_back({static_cast<size_t>(view - views.begin()), bounds, grid.to(texture.options()),
                           isCovered.to(texture.device()).logical_and(isSelected), resolvedSize(sighting, texture)});
    }
}

at::Tensor PatchLayers::Layer::partOf(const Tensors &images) const {
    return images[view].narrow(2, bounds.y, bounds.height).narrow(3, bounds.x, bounds.width);
}

at::Tensor PatchLayers::lit(const at::Tensor &texture) const {
    return light_.defined() ? texture.mul(contrast_).add(light_).clamp(0, 1) : texture;
}

void PatchLayers::lay(const Tensors &pixels, const at::Tensor &texture) const {
    const at::Tensor seen = lit(texture);
    for (const Layer &layer : layers_) {
        const at::Tensor part = layer.partOf(pixels);
        const at::Tensor colours = sampled(seen, layer.grid, layer.seenSize).clamp_(0, 1).to(part.scalar_type());
        part.copy_(at::where(layer.isCovered, colours, part));
    }
}

at::Tensor PatchLayers::pullBack(const Tensors &gradients, const at::Tensor &texture) const {
    const at::Tensor sum = at::zeros_like(texture);
    for (const Layer &layer : layers_ | std::views::reverse) {
        const at::Tensor part = layer.partOf(gradients);
        const at::Tensor own = part.masked_fill(layer.isCovered.logical_not(), 0).to(texture.scalar_type());
        part.masked_fill_(layer.isCovered, 0); // What lies behind gets none.
        const at::AutoGradMode recording(true);
        const at::Tensor leaf = texture.detach().requires_grad_();
        sum.add_(torch::autograd::grad({sampled(lit(leaf), layer.grid, layer.seenSize)}, {leaf}, {own}).front());
    }
    return sum;
}

} // namespace blindspot
