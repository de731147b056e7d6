#pragma once

#include "attack/loop/attack_loop.h"
#include "attack/perturbations/perturbation.h"

namespace blindspot {

/// The point that an attack has ended at.
struct AttackResult {
    const JobContext &context;
    Objective &objective;
    const Perturbation &perturbation;
    const Tensors &point;
    int start; ///< As Result has it.

    void report(std::optional<Prediction> prediction, float roundsUpFrom) const;

    /// Reports it with `scores.attacked`, and scores it rounded and noise in its place. That uses up the point.
    void score(AttackScores &scores, const AttackWatchers &watchers) const;
};

} // namespace blindspot
