#pragma once

#include "attack/victim.h"

namespace blindspot {

/// Runs the job's attack through its starts and continuations, from the beginning or from its checkpoint.
/// If it is cancelled, it reports what it has before it passes that on.
void attack(const JobContext &context, Victim &victim);

} // namespace blindspot
