#pragma once

#include "attack/victim.h"

namespace blindspot {

struct AttackScores {
    Score clean;
    Score attacked;
    Score noise;
};

/// Runs the job's attack through its starts and continuations, from the beginning or from its checkpoint.
/// If it is cancelled, it reports what it has before it passes that on.
AttackScores attack(const JobContext &context, Victim &victim);

} // namespace blindspot
