#include "attack/stepper.h"

#include <ATen/ops/zeros_like.h>

namespace blindspot {
namespace {

/// FGSM is one such step.
class Pgd : public Stepper {
public:
    Pgd(const Ball &ball, const Samples &samples, const AttackSettings &settings) : Stepper(ball, samples, settings) {}

    void step(const Tensors &point, const Tensors &gradient, const Score & /*score*/, int /*taken*/,
              const HeatmapBuilder &heatmap) override {
        ball_.step(point, gradient, stepSizes([this](const SampleState &) { return settings_.stepSize; }), heatmap);
    }
};

/// Dong et al., 2018.
class MiFgsm : public Pgd {
public:
    using Pgd::Pgd;

    void step(const Tensors &point, const Tensors &gradient, const Score &score, int taken,
              const HeatmapBuilder &heatmap) override {
        constexpr double LeastMean = 1e-30;
        Tensors means(samples_.count(), gradient.front().new_zeros({}, at::kDouble));
        for (size_t view = 0; view < point.size(); ++view) {
            at::Tensor &mean = means[samples_.of(view)];
            mean = mean.add(pendingNormOf(gradient[view], 1).div_(gradient[view].numel()));
        }
        for (size_t view = 0; view < point.size(); ++view) {
            const at::Tensor scale = means[samples_.of(view)].clamp_min(LeastMean).reciprocal_();
            memory()[view].mul_(settings_.momentum).addcmul_(gradient[view], scale.to(gradient[view].scalar_type()));
        }
        Pgd::step(point, memory(), score, taken, heatmap);
    }
};

/// Croce and Hein, 2020.
class Apgd : public Stepper {
public:
    Apgd(const Ball &ball, const Samples &samples, const AttackSettings &settings) : Stepper(ball, samples, settings) {}

    void step(const Tensors &point, const Tensors &gradient, const Score &score, int taken,
              const HeatmapBuilder &heatmap) override {
        for (size_t sample = 0; sample < samples_.count(); ++sample) {
            if (!samples_.states[sample].isResting)
                review(sample, point, gradient, samples_.lossIn(score, sample), taken);
        }
        const Tensors previous = remembered(Previous);
        Tensors inertia; // Where the last move would lead again.
        for (size_t view = 0; view < point.size(); ++view) {
            inertia.push_back(point[view].mul(2).sub_(previous[view]));
            previous[view].copy_(point[view]);
        }
        ball_.step(point, gradient, stepSizes(&SampleState::stepSize), heatmap);
        if (taken == 0)
            return;
        for (size_t view = 0; view < point.size(); ++view) {
            if (!samples_.stateOf(view).isResting)
                point[view].lerp_(inertia[view], InertiaShare);
        }
        inertia.clear();
        ball_.project(point);
        for (size_t view = 0; view < point.size(); ++view)
            drawPerturbation(point[view], ball_.views()[view], heatmap);
    }

private:
    enum Copy : uint8_t { Previous, Peak, PeakGradient };
    static constexpr double InertiaShare = 0.25;
    static constexpr double LeastShareOfRises = 0.75;

    /// The number of steps that are looked back on after `taken`, or 0 if there is no check then.
    int windowAt(int taken) const {
        const auto share = [this](double part) { return std::max(static_cast<int>(part * settings_.steps), 1); };
        int window = share(0.22);
        int64_t check = window;
        while (check < taken) {
            window = std::max(window - share(0.03), share(0.06));
            check += window;
        }
        return check == taken ? window : 0;
    }

    void copy(size_t sample, const Tensors &from, const Tensors &to) const {
        for (size_t view = 0; view < from.size(); ++view) {
            if (samples_.of(view) == sample)
                to[view].copy_(from[view]);
        }
    }

    void review(size_t sample, const Tensors &point, const Tensors &gradient, double loss, int taken) const {
        SampleState &state = samples_.states[sample];
        if (!state.hasPeak)
            state = {.stepSize = 2 * settings_.eps, .lastLoss = loss, .peakAtCheck = loss};
        if (!std::exchange(state.hasPeak, true) || loss > state.peakLoss) {
            state.peakLoss = loss;
            copy(sample, point, remembered(Peak));
            copy(sample, gradient, remembered(PeakGradient));
        }
        state.rises += loss > std::exchange(state.lastLoss, loss) ? 1 : 0;
        const int window = windowAt(taken);
        if (window == 0)
            return;
        const bool isStuck = !state.wasHalved && state.peakAtCheck >= state.peakLoss;
        state.wasHalved = std::exchange(state.rises, 0) <= LeastShareOfRises * window || isStuck;
        state.peakAtCheck = state.peakLoss;
        if (state.wasHalved) {
            state.stepSize /= 2;
            copy(sample, remembered(Peak), point);
            copy(sample, remembered(PeakGradient), gradient);
        }
    }
};

} // namespace

double Samples::lossIn(const Score &score, size_t sample) const {
    return areViews ? score.rowLosses.at(views[sample].index) : score.prediction.loss;
}

bool Samples::isFooledIn(const Score &score, size_t sample) const {
    return areViews ? score.isRowFooled.at(views[sample].index) : score.isFooled();
}

double Samples::wrongCellsIn(const Score &score, size_t sample) const {
    const std::vector<double> &right = score.rowRightCells;
    return areViews && !right.empty() ? -right.at(views[sample].index)
                                      : -std::accumulate(right.begin(), right.end(), 0.0);
}

std::unique_ptr<Stepper> Stepper::make(const Ball &ball, const Samples &samples, const AttackSettings &settings) {
    if (settings.method == Method::Apgd)
        return std::make_unique<Apgd>(ball, samples, settings);
    if (settings.method == Method::Mifgsm)
        return std::make_unique<MiFgsm>(ball, samples, settings);
    return std::make_unique<Pgd>(ball, samples, settings);
}

void Stepper::begin(const Tensors &point) {
    samples_.states.assign(samples_.count(), {});
    memory_.clear();
    for (int copy = 0; copy < settings_.memoryCopies(); ++copy) {
        for (const at::Tensor &pixels : point)
            memory_.push_back(at::zeros_like(pixels));
    }
}

Tensors Stepper::remembered(size_t copy) const {
    const auto views = std::span(memory_).subspan(copy * ball_.views().size(), ball_.views().size());
    return {views.begin(), views.end()};
}

std::vector<double> Stepper::stepSizes(const std::function<double(const SampleState &)> &sizeOf) const {
    std::vector<double> sizes(ball_.views().size());
    for (size_t view = 0; view < sizes.size(); ++view)
        sizes[view] = samples_.stateOf(view).isResting ? 0 : sizeOf(samples_.stateOf(view));
    return sizes;
}

} // namespace blindspot
