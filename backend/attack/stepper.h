#pragma once

#include "attack/ball.h"
#include "attack/scores.h"

namespace blindspot {

/// The parts of a frame that are attacked each for itself: its selected views, or else the frame as one.
struct Samples {
    const std::vector<SelectedView> &views;
    bool areViews = false;
    std::vector<SampleState> &states;

    size_t count() const { return areViews ? views.size() : 1; }
    size_t of(size_t view) const { return areViews ? view : 0; }
    SampleState &stateOf(size_t view) const { return states[of(view)]; }
    double lossIn(const Score &score, size_t sample) const;
    bool isFooledIn(const Score &score, size_t sample) const;
    /// Up to a constant.
    double wrongCellsIn(const Score &score, size_t sample) const;
};

/// What tells one method from another: the hooks of the attack's loop.
class Stepper {
public:
    static std::unique_ptr<Stepper> make(const Ball &ball, const Samples &samples, const AttackSettings &settings);
    virtual ~Stepper() = default;

    /// Forgets what it has learnt, for a start or a continuation.
    void begin(const Tensors &point);
    /// Moves the point, where `gradient` and `score` were found, after `taken` steps since begin().
    virtual void step(const Tensors &point, const Tensors &gradient, const Score &score, int taken,
                      const HeatmapBuilder &heatmap) = 0;

    /// AttackSettings::memoryCopies() times the views. With the samples' states, this is all that it remembers.
    const Tensors &memory() const { return memory_; }

protected:
    Stepper(const Ball &ball, const Samples &samples, const AttackSettings &settings)
        : ball_(ball), samples_(samples), settings_(settings) {}

    /// One of the copies.
    Tensors remembered(size_t copy) const;
    /// By view. Resting samples get 0.
    std::vector<double> stepSizes(const std::function<double(const SampleState &)> &sizeOf) const;

    const Ball &ball_;
    Samples samples_;
    const AttackSettings &settings_;

private:
    Tensors memory_;
};

} // namespace blindspot
