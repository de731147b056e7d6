#include "attack/pgd.h"

#include "engine/seed.h"

#include <ATen/CPUGeneratorImpl.h>

namespace blindspot {
namespace {

void moveBy(at::Tensor &pixels, const at::Tensor &change, const SelectedView &view, double eps) {
    const at::Tensor clean = toPixels(view.bytes, pixels.scalar_type());
    pixels.add_(change.mul_(view.mask)).clamp_min_(clean.sub(eps)).clamp_max_(clean.add_(eps)).clamp_(0, 1);
}

} // namespace

void startRandomly(at::Tensor &pixels, const SelectedView &view, const AttackSettings &settings) {
    const at::Generator generator =
        at::detail::createCPUGenerator(deriveSeed(static_cast<uint64_t>(settings.seed), view.index));
    const at::Tensor noise = pixels.new_empty({1, pixels.size(2), pixels.size(3), 3}, pixels.options().device(at::kCPU))
                                 .uniform_(-settings.eps, settings.eps, generator);
    moveBy(pixels, noise.permute({0, 3, 1, 2}).to(pixels.device()), view, settings.eps);
}

void stepUp(at::Tensor &pixels, const at::Tensor &gradient, const SelectedView &view, const AttackSettings &settings) {
    moveBy(pixels, gradient.sign().mul_(settings.stepSize), view, settings.eps);
}

at::Tensor perturbationOf(const at::Tensor &pixels, const SelectedView &view, double eps) {
    // Rounding can leave the difference one bit outside the ball, and so can rounding eps itself.
    auto bound = static_cast<float>(eps);
    bound = bound > eps ? std::nextafter(bound, 0.0F) : bound;
    return toPixels(view.bytes, pixels.scalar_type()).neg_().add_(pixels).clamp_(-bound, bound);
}

} // namespace blindspot
