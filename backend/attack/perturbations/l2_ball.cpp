#include "attack/perturbations/ball.h"

namespace blindspot {
namespace {

/// More than rounding to float32 can add to a length.
constexpr double Inside = 1 - 2e-7;
/// Its inverse still fits in float32.
constexpr double LeastLength = 1e-30;

at::Tensor wholeMagnitudes(const at::Tensor &levels, float upFrom) { return levels.abs().add_(1 - upFrom).floor_(); }

/// The change of all selected views together is at most eps long. Labelled images in a batch have a ball each.
class L2Ball : public Ball {
public:
    using Ball::Ball;

    bool isByView() const override { return views_.front().standsAlone; }

    void project(const Tensors &point) const override {
        for (size_t view = 0; const at::Tensor &distance : distancesOf(point)) {
            const at::Tensor excess = distance.sub(eps_).div_(distance).masked_fill_(distance.le(eps_), 0);
            point[view].addcmul_(changeOf(point[view], views_[view]), excess.to(point[view].scalar_type()), -1);
            ++view;
        }
        Ball::project(point);
    }

    void step(const Tensors &point, const Tensors &direction, const std::vector<double> &sizes,
              const HeatmapBuilder &heatmap) const override {
        const Tensors lengths = lengthsOf([&](size_t view) { return direction[view]; });
        for (size_t view = 0; view < views_.size(); ++view) {
            const at::Tensor scale = lengths[view].clamp_min(LeastLength).reciprocal_().mul_(sizes[view]);
            point[view].addcmul_(direction[view], scale.to(point[view].scalar_type()));
        }
        project(point);
        draw(point, heatmap);
    }

    Heatmap finish(const HeatmapBuilder &heatmap) const override { return heatmap.finish(heatmap.strongest()); }

    PerturbationSize sizeOf(const Tensors &point) const override {
        PerturbationSize size = Ball::sizeOf(point);
        if (const auto count = static_cast<double>(scoredViewCount()); isByView() && count > 0) {
            size.l2 /= std::sqrt(count); // That of one image, as eps is.
            size.values /= count;
        }
        return size;
    }

    /// As near to a half as keeps the rounded point within the ball.
    float roundsUpFrom(const Tensors &point) const override {
        const Difference changeIn = difference(point);
        const auto fits = [&](float upFrom) {
            return std::ranges::all_of(
                lengthsOf([&](size_t view) { return wholeMagnitudes(changeIn(view).mul_(255), upFrom); }),
                [this](const at::Tensor &length) { return length.item<double>() <= eps_ * 255; });
        };
        float tooLow = 0.5;
        float safe = 1; // Nothing grows.
        if (fits(tooLow))
            return tooLow;
        for (int halving = 0; halving < 5; ++halving) {
            const float middle = (tooLow + safe) / 2;
            (fits(middle) ? safe : tooLow) = middle;
        }
        return safe;
    }

    void becomeNoise(const Tensors &point, const PerturbationSize &size) const override {
        scatterOnSphere(point, NoiseStream, size.l2);
    }

protected:
    /// In so many dimensions, nearly all of a ball lies at its surface.
    void scatter(const Tensors &point, uint64_t stream) const override { scatterOnSphere(point, stream, eps_); }

    std::vector<double> scalesOf(const Tensors &point) const override {
        std::vector<double> scales;
        for (const at::Tensor &pending : distancesOf(point)) {
            const auto distance = pending.item<double>();
            scales.push_back(distance > eps_ * Inside ? eps_ * Inside / distance : 1);
        }
        return scales;
    }

    at::Tensor beforeRounding(const at::Tensor &levels, float upFrom) const override {
        return wholeMagnitudes(levels, upFrom).copysign_(levels);
    }

private:
    void scatterOnSphere(const Tensors &point, uint64_t stream, double radius) const {
        fillRandomly(point, stream, [](const auto &drawn, const auto &generator) { drawn.normal_(0, 1, generator); });
        const Tensors lengths = lengthsOf([&](size_t view) { return point[view].mul_(views_[view].mask); });
        for (size_t view = 0; view < views_.size(); ++view)
            point[view].mul_(radius / std::max(lengths[view].item<double>(), LeastLength));
        addClean(point, radius);
    }

    /// By view, the length over its ball, left on the device.
    Tensors lengthsOf(const Difference &ofView) const {
        Tensors lengths;
        for (size_t view = 0; view < views_.size(); ++view) {
            const at::Tensor own = pendingNormOf(ofView(view), 2);
            lengths.push_back(view == 0 || isByView() ? own : lengths.front().hypot_(own));
        }
        return lengths;
    }

    Tensors distancesOf(const Tensors &point) const {
        return lengthsOf([&](size_t view) { return changeOf(point[view], views_[view]); });
    }
};

} // namespace

std::unique_ptr<Perturbation> makeL2Ball(const Job &job, const std::vector<SelectedView> &views) {
    return std::make_unique<L2Ball>(job, views);
}

} // namespace blindspot
