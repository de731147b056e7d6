#pragma once

#include "attack/methods/samples.h"

#include "protocol/events.h"

namespace blindspot {

/// Each sample's worst point so far, which is an attack's result. A point is the perturbation's parameters.
class WorstPoints {
public:
    /// `damage` is kept up to date, by sample. Both are empty until a point has been seen.
    WorstPoints(const Samples &samples, std::vector<Damage> &damage) : samples_(samples), damage_(damage) {}

    const Tensors &point() const { return point_; }
    bool isFooled(size_t place) const { return !damage_.empty() && damage_[samples_.of(place)].isFooled; }

    /// What point() would be after keep(). It shares their memory, and the point's.
    Tensors choose(const Tensors &point, const Score &score) const;
    /// Copies the point for each sample that fares no better there. Returns how many those are.
    size_t keep(const Tensors &point, const Score &score);
    /// Takes this for the score of point().
    void rescore(const Score &score);
    /// Takes the tensors without copying them. Call rescore() unless the damage is already theirs.
    void adopt(Tensors point) { point_ = std::move(point); }
    /// Returns the point, and forgets it.
    Tensors release();

private:
    Damage damageIn(const Score &score, size_t sample) const;
    bool isOutdone(const Score &score, size_t sample) const;

    const Samples &samples_;
    std::vector<Damage> &damage_;
    Tensors point_;
};

} // namespace blindspot
