#pragma once

#include "attack/victim.h"

namespace blindspot {

/// Takes a gradient, which warns of what is wrong with it, and compares the model's derivative with finite differences.
void check(const JobContext &context, Victim &victim);

} // namespace blindspot
