#include "attack/perturbations/ball.h"

#include "core/attacked_pixels.h"
#include "engine/seed.h"

#include <ATen/CPUGeneratorImpl.h>

namespace blindspot {

std::vector<std::string> Ball::cameras() const { return camerasOf(views_); }

at::Generator Ball::generatorFor(size_t view, uint64_t stream) const {
    const uint64_t seed = deriveSeed(static_cast<uint64_t>(job_.spec.attack.seed), stream);
    return at::detail::createCPUGenerator(deriveSeed(seed, views_[view].index));
}

void Ball::fillRandomly(const Tensors &point, uint64_t stream,
                        const std::function<void(const at::Tensor &, const at::Generator &)> &fill) const {
    for (size_t view = 0; view < views_.size(); ++view) {
        const at::Tensor &pixels = point[view];
        const at::Tensor drawn =
            pixels.new_empty({1, pixels.size(2), pixels.size(3), 3}, pixels.options().device(at::kCPU));
        fill(drawn, generatorFor(view, stream));
        pixels.copy_(drawn.permute({0, 3, 1, 2}));
    }
}

void Ball::clamp(const Tensors &point, double bound) const {
    for (size_t view = 0; view < views_.size(); ++view)
        clampToView(point[view], views_[view], bound);
}

void Ball::addClean(const Tensors &point, double bound) const {
    for (size_t view = 0; view < views_.size(); ++view)
        point[view].add_(toPixels(views_[view].bytes, point[view].scalar_type()));
    clamp(point, std::max(bound, eps_));
}

void Ball::start(const Tensors &point, int restart) const {
    if (job_.spec.attack.randomStart)
        scatter(point, static_cast<uint64_t>(restart));
}

void Ball::scatter(const Tensors &point, uint64_t stream) const {
    fillRandomly(point, stream,
                 [&](const auto &drawn, const auto &generator) { drawn.uniform_(-eps_, eps_, generator); });
    addClean(point, eps_);
}

void Ball::becomeNoise(const Tensors &point, const PerturbationSize &size) const {
    fillRandomly(point, NoiseStream, [&](const auto &drawn, const auto &generator) {
        drawn.uniform_(-1, 1, generator).sign_().mul_(size.linf);
    });
    addClean(point, size.linf);
}

void Ball::step(const Tensors &point, const Tensors &direction, const std::vector<double> &sizes,
                const HeatmapBuilder &heatmap) const {
    for (size_t view = 0; view < views_.size(); ++view)
        stepUp(point[view], direction[view], views_[view], sizes[view], eps_, heatmap);
}

void Ball::draw(const Tensors &point, const HeatmapBuilder &heatmap) const {
    for (size_t view = 0; view < views_.size(); ++view)
        drawPerturbation(point[view], views_[view], heatmap);
}

Perturbation::Difference Ball::difference(const Tensors &point) const {
    return [this, point, scales = scalesOf(point), bound = largestChangeWithin(eps_)](size_t view) {
        return changeOf(point[view], views_[view]).mul_(scales[view]).clamp_(-bound, bound).to(at::kFloat);
    };
}

void Ball::setDifference(const Tensors &point, const Difference &difference) const {
    for (size_t view = 0; view < views_.size(); ++view)
        startFrom(point[view], views_[view], difference(view), eps_);
}

size_t Ball::scoredViewCount() const {
    return static_cast<size_t>(std::ranges::count_if(
        views_, [this](const SelectedView &view) { return view.index < job_.frame.ownViewCount(); }));
}

PerturbationSize Ball::sizeOf(const Tensors &point) const {
    PerturbationSize size{.values = 0};
    for (size_t view = 0; view < job_.frame.ownViewCount(); ++view)
        size.values += static_cast<double>(3 * job_.frame.sizeOf(view).area());
    const Difference changeIn = difference(point);
    for (size_t view = 0; view < scoredViewCount(); ++view) {
        const at::Tensor change = changeIn(view);
        size.linf = std::max(size.linf, normOf(change, INFINITY));
        size.l2 = std::hypot(size.l2, normOf(change, 2));
    }
    return size;
}

void Ball::roundToLevels(const Tensors &point, float upFrom) const {
    const int bound = wholeLevelsWithin(eps_);
    const Difference changeIn = difference(point);
    for (size_t view = 0; view < views_.size(); ++view) {
        const at::Tensor levels = beforeRounding(changeIn(view).mul_(255).clamp_(-bound, bound), upFrom);
        divideLevels(point[view].copy_(levels.add_(views_[view].bytes).clamp_(0, 255).round_()));
    }
}

} // namespace blindspot
