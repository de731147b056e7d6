#pragma once

#include "engine/program.h"

namespace blindspot {

/// What LibTorch's own forward and backward passes take for a call. An operator that is not known here is taken to
/// keep all its inputs. Lean rules start from this, and strike out what they do without.
Cost autogradCost(const Program &program, const Node &node);

} // namespace blindspot
