#pragma once

#include "attack/loop/objective.h"

namespace blindspot {

struct AttackScores {
    Score clean;
    Score attacked;
    Score noise;
    Score rounded;
    std::vector<StageScore> stages;

    CurvePoint tallies(double eps) const { return {eps, clean.tally, attacked.tally, noise.tally, {}, stages}; }
};

/// How many tensors of the parameters' size the loop holds: the point, the worst point, and the attack's state.
inline int attackCopies(const AttackSettings &attack) {
    return (infoOf(attack.method).searches ? 2 : 1) + infoOf(attack.method).stateImages;
}

/// For a result that later frames remember, or other models are given. Each may be null. Pixels are those of the
/// selected views.
struct AttackWatchers {
    std::function<void(const Tensors &pixels)> onResult;
    /// If there is one, it is given the noise to score, and the loop does not.
    std::function<void(Tensors pixels, const PerturbationSize &)> onNoise;
    Outputs *cleanOutputs = nullptr;
};

/// Runs the job's attack through its starts and continuations, from the beginning or from its checkpoint.
/// If it is cancelled, it reports what it has before it passes that on.
AttackScores runAttack(const JobContext &context, Objective &objective, const AttackWatchers &watchers = {});

/// What runAttack() does for the worst case: it runs the objective's stages, and keeps each sample's worst point.
AttackScores runWorstCase(const JobContext &context, Objective &objective, const AttackWatchers &watchers);

} // namespace blindspot
