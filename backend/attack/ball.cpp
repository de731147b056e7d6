#include "attack/ball.h"

#include "core/attacked_pixels.h"
#include "engine/seed.h"

#include <ATen/CPUGeneratorImpl.h>

namespace blindspot {
namespace {

/// More than rounding to float32 can add to a length.
constexpr double Inside = 1 - 2e-7;

at::Tensor wholeMagnitudes(const at::Tensor &levels, float upFrom) { return levels.abs().add_(1 - upFrom).floor_(); }

/// Of all views together, left on their device.
at::Tensor lengthOver(size_t views, const std::function<at::Tensor(size_t)> &ofView) {
    at::Tensor length = pendingNormOf(ofView(0), 2);
    for (size_t view = 1; view < views; ++view)
        length.hypot_(pendingNormOf(ofView(view), 2));
    return length;
}

} // namespace

void Ball::scatter(const Tensors &point, uint64_t stream, Noise noise, double size) const {
    const uint64_t seed = deriveSeed(static_cast<uint64_t>(settings_.seed), stream);
    double length = 0;
    for (size_t view = 0; view < views_.size(); ++view) {
        const at::Tensor &pixels = point[view];
        const at::Generator generator = at::detail::createCPUGenerator(deriveSeed(seed, views_[view].index));
        const at::Tensor drawn =
            pixels.new_empty({1, pixels.size(2), pixels.size(3), 3}, pixels.options().device(at::kCPU));
        if (settings_.isPatch)
            drawn.uniform_(0, 1, generator);
        else if (isL2())
            drawn.normal_(0, 1, generator);
        else if (noise == Noise::Signs)
            drawn.uniform_(-1, 1, generator).sign_().mul_(size);
        else
            drawn.uniform_(-size, size, generator);
        pixels.copy_(drawn.permute({0, 3, 1, 2}));
        length = isL2() ? std::hypot(length, normOf(pixels.mul_(views_[view].mask), 2)) : 0;
    }
    for (size_t view = 0; view < views_.size(); ++view) {
        if (isL2()) // In so many dimensions, nearly all of a ball lies at its surface.
            point[view].mul_(size / length);
        if (!settings_.isPatch)
            point[view].add_(toPixels(views_[view].bytes, point[view].scalar_type()));
        clampToView(point[view], views_[view], std::max(size, settings_.eps));
    }
}

void Ball::startRandomly(const Tensors &point, int restart) const {
    scatter(point, static_cast<uint64_t>(restart), Noise::Uniform, settings_.eps);
}

void Ball::becomeNoise(const Tensors &point, const PerturbationSize &size) const {
    scatter(point, UINT64_MAX, Noise::Signs, isL2() ? size.l2 : size.linf);
}

void Ball::scrambleSigns(const Tensors &point) const {
    const uint64_t seed = deriveSeed(static_cast<uint64_t>(settings_.seed), UINT64_MAX);
    for (size_t view = 0; view < views_.size(); ++view) {
        const at::Tensor change = changeOf(point[view], views_[view]);
        const at::Tensor signs =
            change.new_empty(change.sizes(), change.options().device(at::kCPU))
                .uniform_(-1, 1, at::detail::createCPUGenerator(deriveSeed(seed, views_[view].index)));
        startFrom(point[view], views_[view], change.copysign_(signs.to(change.device())), settings_.eps);
    }
}

at::Tensor Ball::distanceOf(const Tensors &point) const {
    return lengthOver(views_.size(), [&](size_t view) { return changeOf(point[view], views_[view]); });
}

void Ball::project(const Tensors &point) const {
    if (isL2()) {
        const at::Tensor distance = distanceOf(point);
        const at::Tensor excess =
            distance.sub(settings_.eps).div_(distance).masked_fill_(distance.le(settings_.eps), 0);
        for (size_t view = 0; view < views_.size(); ++view)
            point[view].addcmul_(changeOf(point[view], views_[view]), excess.to(point[view].scalar_type()), -1);
    }
    for (size_t view = 0; view < views_.size(); ++view)
        clampToView(point[view], views_[view], settings_.eps);
}

void Ball::step(const Tensors &point, const Tensors &slopes, const std::vector<double> &sizes,
                const HeatmapBuilder &heatmap) const {
    if (!isL2()) {
        for (size_t view = 0; view < views_.size(); ++view)
            stepUp(point[view], slopes[view], views_[view], sizes[view], settings_.eps, heatmap);
        return;
    }
    const at::Tensor perLength =
        lengthOver(slopes.size(), [&](size_t view) { return slopes[view]; }).add_(1e-12).reciprocal_();
    for (size_t view = 0; view < views_.size(); ++view)
        point[view].addcmul_(slopes[view], perLength.mul(sizes[view]).to(point[view].scalar_type()));
    project(point);
    for (size_t view = 0; view < views_.size(); ++view)
        drawPerturbation(point[view], views_[view], heatmap);
}

Heatmap Ball::finish(const HeatmapBuilder &heatmap) const {
    return heatmap.finish(isL2() ? heatmap.strongest() : settings_.eps);
}

std::function<at::Tensor(size_t)> Ball::perturbation(const Tensors &point) const {
    const double distance = isL2() ? distanceOf(point).item<double>() : 0;
    const double scale = distance > settings_.eps * Inside ? settings_.eps * Inside / distance : 1;
    return [this, point, scale, bound = largestChangeWithin(settings_.eps)](size_t view) {
        return changeOf(point[view], views_[view]).mul_(scale).clamp_(-bound, bound).to(at::kFloat);
    };
}

PerturbationSize Ball::sizeOf(const Tensors &point, const Frame &frame) const {
    const auto ownViews = static_cast<size_t>(std::ssize(frame.cameras) - frame.fillerViews);
    PerturbationSize size{.values = static_cast<double>(ownViews * frame.pixels.slice(0).elements().size())};
    const auto changeIn = perturbation(point);
    for (size_t view = 0; view < views_.size() && views_[view].index < ownViews; ++view) {
        const at::Tensor change = changeIn(view);
        size.linf = std::max(size.linf, normOf(change, INFINITY));
        size.l2 = std::hypot(size.l2, normOf(change, 2));
    }
    return size;
}

float Ball::roundsUpFrom(const Tensors &point) const {
    const auto changeIn = perturbation(point);
    const auto fits = [&](float upFrom) {
        double length = 0;
        for (size_t view = 0; view < views_.size(); ++view)
            length = std::hypot(length, normOf(wholeMagnitudes(changeIn(view).mul_(255), upFrom), 2));
        return length <= settings_.eps * 255;
    };
    float tooLow = 0.5;
    float safe = 1; // Nothing grows.
    if (!isL2() || fits(tooLow))
        return tooLow;
    for (int halving = 0; halving < 5; ++halving) {
        const float middle = (tooLow + safe) / 2;
        (fits(middle) ? safe : tooLow) = middle;
    }
    return safe;
}

void Ball::roundToLevels(const Tensors &point, float upFrom) const {
    const int bound = wholeLevelsWithin(settings_.eps);
    const auto changeIn = perturbation(point);
    for (size_t view = 0; view < views_.size(); ++view) {
        at::Tensor levels = changeIn(view).mul_(255).clamp_(-bound, bound);
        if (isL2())
            levels = wholeMagnitudes(levels, upFrom).copysign_(levels);
        divideLevels(point[view].copy_(levels.add_(views_[view].bytes).clamp_(0, 255).round_()));
    }
}

} // namespace blindspot
