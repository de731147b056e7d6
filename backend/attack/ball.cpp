#include "attack/ball.h"

#include "core/attacked_pixels.h"
#include "engine/seed.h"

#include <ATen/CPUGeneratorImpl.h>

namespace blindspot {
namespace {

/// More than rounding to float32 can add to a length.
constexpr double Inside = 1 - 2e-7;
/// Its inverse still fits in float32.
constexpr double LeastLength = 1e-30;

at::Tensor wholeMagnitudes(const at::Tensor &levels, float upFrom) { return levels.abs().add_(1 - upFrom).floor_(); }

} // namespace

void Ball::scatter(const Tensors &point, uint64_t stream, Noise noise, double size) const {
    const uint64_t seed = deriveSeed(static_cast<uint64_t>(settings_.seed), stream);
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
    }
    const Tensors lengths =
        isL2() ? lengthsOf([&](size_t view) { return point[view].mul_(views_[view].mask); }) : Tensors();
    for (size_t view = 0; view < views_.size(); ++view) {
        if (isL2()) // In so many dimensions, nearly all of a ball lies at its surface.
            point[view].mul_(size / std::max(lengths[view].item<double>(), LeastLength));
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

Tensors Ball::lengthsOf(const std::function<at::Tensor(size_t)> &ofView) const {
    Tensors lengths;
    for (size_t view = 0; view < views_.size(); ++view) {
        const at::Tensor own = pendingNormOf(ofView(view), 2);
        lengths.push_back(view == 0 || isByView() ? own : lengths.front().hypot_(own));
    }
    return lengths;
}

Tensors Ball::distancesOf(const Tensors &point) const {
    return lengthsOf([&](size_t view) { return changeOf(point[view], views_[view]); });
}

void Ball::project(const Tensors &point) const {
    for (size_t view = 0; const at::Tensor &distance : isL2() ? distancesOf(point) : Tensors()) {
        const at::Tensor excess =
            distance.sub(settings_.eps).div_(distance).masked_fill_(distance.le(settings_.eps), 0);
        point[view].addcmul_(changeOf(point[view], views_[view]), excess.to(point[view].scalar_type()), -1);
        ++view;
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
    const Tensors lengths = lengthsOf([&](size_t view) { return slopes[view]; });
    for (size_t view = 0; view < views_.size(); ++view) {
        const at::Tensor scale = lengths[view].clamp_min(LeastLength).reciprocal_().mul_(sizes[view]);
        point[view].addcmul_(slopes[view], scale.to(point[view].scalar_type()));
    }
    project(point);
    for (size_t view = 0; view < views_.size(); ++view)
        drawPerturbation(point[view], views_[view], heatmap);
}

Heatmap Ball::finish(const HeatmapBuilder &heatmap) const {
    return heatmap.finish(isL2() ? heatmap.strongest() : settings_.eps);
}

std::function<at::Tensor(size_t)> Ball::perturbation(const Tensors &point) const {
    std::vector<double> scales(views_.size(), 1);
    for (size_t view = 0; const at::Tensor &pending : isL2() ? distancesOf(point) : Tensors()) {
        const auto distance = pending.item<double>();
        scales[view++] = distance > settings_.eps * Inside ? settings_.eps * Inside / distance : 1;
    }
    return [this, point, scales, bound = largestChangeWithin(settings_.eps)](size_t view) {
        return changeOf(point[view], views_[view]).mul_(scales[view]).clamp_(-bound, bound).to(at::kFloat);
    };
}

PerturbationSize Ball::sizeOf(const Tensors &point, const Frame &frame) const {
    const auto ownViews = static_cast<size_t>(std::ssize(frame.cameras) - frame.fillerViews);
    PerturbationSize size{.values = static_cast<double>(ownViews * frame.pixels.slice(0).elements().size())};
    const auto changeIn = perturbation(point);
    size_t count = 0;
    for (; count < views_.size() && views_[count].index < ownViews; ++count) {
        const at::Tensor change = changeIn(count);
        size.linf = std::max(size.linf, normOf(change, INFINITY));
        size.l2 = std::hypot(size.l2, normOf(change, 2));
    }
    if (isL2() && isByView() && count > 0) { // That of one image, as eps is.
        size.l2 /= std::sqrt(count);
        size.values /= static_cast<double>(count);
    }
    return size;
}

float Ball::roundsUpFrom(const Tensors &point) const {
    const auto changeIn = perturbation(point);
    const auto fits = [&](float upFrom) {
        return std::ranges::all_of(
            lengthsOf([&](size_t view) { return wholeMagnitudes(changeIn(view).mul_(255), upFrom); }),
            [this](const at::Tensor &length) { return length.item<double>() <= settings_.eps * 255; });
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
