#include "attack/methods/attack.h"

namespace blindspot {
namespace {

/// Croce and Hein, 2020.
class Apgd : public Attack {
public:
    explicit Apgd(const Setup &setup) : Attack(setup, {"previous", "peak", "peak_gradient"}) {}

    void step(const Point &here) override {
        const Tensors &point = here.parameters;
        for (size_t sample = 0; sample < samples_.count(); ++sample) {
            if (!samples_.isFinished[sample])
                adapt(sample, here);
        }
        const Tensors &previous = state.images.at("previous");
        Tensors inertia; // Where the last move would lead again.
        for (size_t place = 0; place < point.size(); ++place) {
            inertia.push_back(point[place].mul(2).sub_(previous[place]));
            previous[place].copy_(point[place]);
        }
        stepAlong(here, here.gradient, [this](size_t sample) { return number("step_size", sample); });
        if (here.taken == 0)
            return;
        for (size_t place = 0; place < point.size(); ++place) {
            if (!samples_.isFinished[samples_.of(place)])
                point[place].lerp_(inertia[place], InertiaShare);
        }
        inertia.clear();
        perturbation_.project(point);
        perturbation_.draw(point, here.heatmap);
    }

private:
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
        for (size_t place = 0; place < from.size(); ++place) {
            if (samples_.of(place) == sample)
                to[place].copy_(from[place]);
        }
    }

    /// Keeps the sample's peak. At a check, it halves the step and goes back there if the loss has hardly risen.
    void adapt(size_t sample, const Point &here) {
        const double loss = samples_.lossIn(here.score, sample);
        double &stepSize = number("step_size", sample);
        double &peakLoss = number("peak_loss", sample);
        double &lastLoss = number("last_loss", sample);
        double &peakAtCheck = number("peak_at_check", sample);
        double &rises = number("rises", sample);
        double &wasHalved = number("halved", sample);
        const bool isFirst = std::exchange(number("has_peak", sample), 1) == 0;
        if (isFirst) {
            stepSize = 2 * settings_.eps;
            lastLoss = peakAtCheck = loss;
            wasHalved = 1;
        }
        if (isFirst || loss > peakLoss) {
            peakLoss = loss;
            copy(sample, here.parameters, state.images.at("peak"));
            copy(sample, here.gradient, state.images.at("peak_gradient"));
        }
        rises += loss > std::exchange(lastLoss, loss) ? 1 : 0;
        const int window = windowAt(here.taken);
        if (window == 0)
            return;
        const bool isStuck = wasHalved == 0 && peakAtCheck >= peakLoss;
        wasHalved = std::exchange(rises, 0) <= LeastShareOfRises * window || isStuck ? 1 : 0;
        peakAtCheck = peakLoss;
        if (wasHalved != 0) {
            stepSize /= 2;
            copy(sample, state.images.at("peak"), here.parameters);
            copy(sample, state.images.at("peak_gradient"), here.gradient);
        }
    }
};

} // namespace

std::unique_ptr<Attack> makeApgd(const Attack::Setup &setup) { return std::make_unique<Apgd>(setup); }

} // namespace blindspot
