#include "attack/pgd.h"

#include "core/attacked_pixels.h"
#include "engine/kernel.h"
#include "engine/seed.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/avg_pool2d.h>
#include <ATen/ops/max_pool2d.h>

namespace blindspot {
namespace {

void moveBy(at::Tensor &pixels, const at::Tensor &change, const SelectedView &view, double eps) {
    const at::Tensor clean = toPixels(view.bytes, pixels.scalar_type());
    pixels.add_(change.mul_(view.mask)).clamp_min_(clean.sub(eps)).clamp_max_(clean.add_(eps)).clamp_(0, 1);
}

} // namespace

void startRandomly(at::Tensor &pixels, const SelectedView &view, const AttackSettings &settings, int restart) {
    const uint64_t seed = deriveSeed(static_cast<uint64_t>(settings.seed), static_cast<uint64_t>(restart));
    const at::Generator generator = at::detail::createCPUGenerator(deriveSeed(seed, view.index));
    const at::Tensor noise = pixels.new_empty({1, pixels.size(2), pixels.size(3), 3}, pixels.options().device(at::kCPU))
                                 .uniform_(-settings.eps, settings.eps, generator);
    moveBy(pixels, noise.permute({0, 3, 1, 2}).to(pixels.device()), view, settings.eps);
}

void startFrom(at::Tensor &pixels, const SelectedView &view, const at::Tensor &delta, double eps) {
    pixels.copy_(view.bytes).div_(255);
    moveBy(pixels, delta.to(pixels.options()), view, eps);
}

Screening screenGradient(at::Tensor &gradient, const SelectedView &view, const HeatmapBuilder &heatmap) {
    if (!canOverwrite(gradient) || !gradient.is_contiguous(at::MemoryFormat::ChannelsLast))
        gradient = gradient.clone(at::MemoryFormat::ChannelsLast);
    const int cell = heatmap.cellPixels();
    if (canUsePixelLoops(gradient))
        return screenGradientOnCpu(gradient, view, heatmap.cellsOf(view.index), cell);
    const auto finite = gradient.masked_fill_(view.mask.logical_not(), 0).isfinite().sum().item<int64_t>();
    gradient.nan_to_num_(0, 0, 0);
    const at::Tensor magnitudes = gradient.abs();
    heatmap.cellsOf(view.index).copy_(at::max_pool2d(magnitudes, cell, cell, 0, 1, /*ceil_mode=*/true)[0].amax(0));
    return {gradient.numel() - finite, magnitudes.sum().item<double>()};
}

void stepUp(at::Tensor &pixels, const at::Tensor &gradient, const SelectedView &view, const AttackSettings &settings,
            const HeatmapBuilder &heatmap) {
    const int cell = heatmap.cellPixels();
    if (canUsePixelLoops(pixels)) {
        stepUpOnCpu(pixels, gradient, view, static_cast<float>(settings.stepSize), static_cast<float>(settings.eps),
                    heatmap.cellsOf(view.index), cell);
        return;
    }
    moveBy(pixels, gradient.sign().mul_(settings.stepSize), view, settings.eps);
    const at::Tensor means =
        at::avg_pool2d(perturbationOf(pixels, view, settings.eps), cell, cell, 0, /*ceil_mode=*/true, false);
    heatmap.cellsOf(view.index).copy_(means[0].abs().mean(0));
}

at::Tensor perturbationOf(const at::Tensor &pixels, const SelectedView &view, double eps) {
    // Rounding can leave the difference one bit outside the ball, and so can rounding eps itself.
    const float bound = largestChangeWithin(eps);
    return toPixels(view.bytes, pixels.scalar_type()).neg_().add_(pixels).clamp_(-bound, bound);
}

void roundToLevels(at::Tensor &pixels, const SelectedView &view, double eps) {
    const int bound = wholeLevelsWithin(eps);
    const at::Tensor levels = perturbationOf(pixels, view, eps).to(at::kFloat).mul_(255).clamp_(-bound, bound);
    pixels.copy_(levels.add_(view.bytes).clamp_(0, 255).round_()).div_(255);
}

} // namespace blindspot
