#pragma once

#include "attack/model/model.h"
#include "engine/engine.h"

namespace blindspot {

/// The modules, down to a depth that keeps their number readable, with the values that leave each. One whose outputs
/// the engine's program never makes whole, as within a tile, is left out. The last is the model's output.
std::vector<Model::ModuleOutputs> moduleOutputsOf(const Engine &engine);

} // namespace blindspot
