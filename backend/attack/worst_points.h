#pragma once

#include "attack/stepper.h"

namespace blindspot {

/// Each sample's worst point so far, which is what an attack comes to.
class WorstPoints {
public:
    /// `damage` is kept up, and goes with pixels(). Both are empty until a point has been seen.
    WorstPoints(const Samples &samples, std::vector<Damage> &damage) : samples_(samples), damage_(damage) {}

    const Tensors &pixels() const { return pixels_; }
    bool isFooled(size_t view) const { return !damage_.empty() && damage_[samples_.of(view)].isFooled; }

    /// What pixels() would be after keep(). It shares their memory, and the point's.
    Tensors choose(const Tensors &point, const Score &score) const;
    /// Copies the point for each sample that fares no better there. Returns how many those are.
    size_t keep(const Tensors &point, const Score &score);
    /// Takes this for the score of pixels().
    void rescore(const Score &score);
    /// Holds these, and no copy of them. They must be those of the damage, or be scored again.
    void adopt(Tensors pixels) { pixels_ = std::move(pixels); }
    /// Gives the pixels up, and forgets them.
    Tensors release();

private:
    Damage damageIn(const Score &score, size_t sample) const;
    bool isOutdone(const Score &score, size_t sample) const;

    const Samples &samples_;
    std::vector<Damage> &damage_;
    Tensors pixels_;
};

} // namespace blindspot
