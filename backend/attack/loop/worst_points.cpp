#include "attack/loop/worst_points.h"

#include <cfloat>

namespace blindspot {

Damage WorstPoints::damageIn(const Score &score, size_t sample) const {
    // A checkpoint holds finite numbers only.
    const double loss = samples_.lossIn(score, sample);
    return {samples_.isFooledIn(score, sample), samples_.wrongCellsIn(score, sample),
            std::isnan(loss) ? -DBL_MAX : std::clamp(loss, -DBL_MAX, DBL_MAX)};
}

/// Of equals the later wins, since a saturated loss does not show how far the attack has come.
bool WorstPoints::isOutdone(const Score &score, size_t sample) const {
    return damage_.empty() || damageIn(score, sample) >= damage_[sample];
}

Tensors WorstPoints::choose(const Tensors &point, const Score &score) const {
    Tensors worst;
    for (size_t place = 0; place < point.size(); ++place)
        worst.push_back(isOutdone(score, samples_.of(place)) ? point[place] : point_[place]);
    return worst;
}

size_t WorstPoints::keep(const Tensors &point, const Score &score) {
    if (damage_.empty()) {
        for (const at::Tensor &tensor : point)
            point_.push_back(tensor.clone());
        rescore(score);
        return samples_.count();
    }
    for (size_t place = 0; place < point.size(); ++place) {
        if (isOutdone(score, samples_.of(place)))
            point_[place].copy_(point[place]);
    }
    size_t kept = 0;
    for (size_t sample = 0; sample < samples_.count(); ++sample) {
        if (isOutdone(score, sample)) {
            damage_[sample] = damageIn(score, sample);
            ++kept;
        }
    }
    return kept;
}

void WorstPoints::rescore(const Score &score) {
    damage_.resize(samples_.count());
    for (size_t sample = 0; sample < samples_.count(); ++sample)
        damage_[sample] = damageIn(score, sample);
}

Tensors WorstPoints::release() {
    damage_.clear();
    return std::exchange(point_, {});
}

} // namespace blindspot
