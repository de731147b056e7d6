#pragma once

#include "attack/methods/samples.h"
#include "attack/perturbations/perturbation.h"

namespace blindspot {

/// Chooses the next parameters from the loss and its gradient. The loop around it keeps the worst points, and stores
/// `state` in checkpoints, so an attack that remembers nothing elsewhere resumes bit for bit.
///
///     const auto attack = makeAttack({perturbation, samples, settings});
///     attack->begin(parameters);
///     attack->step({parameters, gradient, score, 0, heatmap});
class Attack {
public:
    struct Setup {
        const Perturbation &perturbation;
        const Samples &samples;
        const AttackSettings &settings;
    };

    struct Point {
        const Tensors &parameters;
        const Tensors &gradient; ///< It may be overwritten.
        const Score &score;
        int taken; ///< Steps since begin().
        const HeatmapBuilder &heatmap;
    };

    struct State {
        std::map<std::string, Tensors> images; ///< Each has the parameters' shapes.
        decltype(Checkpoint::numbers) numbers; ///< By sample.
    };

    /// There must be as many `images` as its MethodInfo says.
    explicit Attack(const Setup &setup, const std::vector<std::string> &images = {});
    virtual ~Attack() = default;

    /// Sets all of its state to zero, for a start or a continuation.
    void begin(const Tensors &parameters);
    /// Moves the parameters, except those of finished samples, and leaves them projected and drawn.
    virtual void step(const Point &here) = 0;

    State state;

protected:
    double &number(const std::string &name, size_t sample);
    /// Perturbation::step(), by each sample's own size.
    void stepAlong(const Point &here, const Tensors &direction, const std::function<double(size_t)> &sizeOf) const;
    void stepAlong(const Point &here, const Tensors &direction) const;

    const Perturbation &perturbation_;
    const Samples &samples_;
    const AttackSettings &settings_;
};

/// The one for the settings' method.
std::unique_ptr<Attack> makeAttack(const Attack::Setup &setup);

std::unique_ptr<Attack> makeMiFgsm(const Attack::Setup &setup);
std::unique_ptr<Attack> makeApgd(const Attack::Setup &setup);

} // namespace blindspot
