#pragma once

#include "core/selection.h"
#include "engine/engine.h"
#include "protocol/events.h"

namespace blindspot {

/// Where the views first mix, and where the selection's cone ends, if they do.
std::vector<Boundary> boundariesOf(const Engine &engine);

/// The parts of the frame's views over which the cone lies when it ends.
std::vector<Region> reachOf(const Engine &engine, const Frame &frame);

} // namespace blindspot
