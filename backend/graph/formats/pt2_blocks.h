#pragma once

#include "graph/formats/pt2_program.h"

#include <nlohmann/json_fwd.hpp>

namespace blindspot::pt2 {

/// One of the archive's graphs, with those inside it. Throws UnsupportedModel for a call that cannot be run.
Block readBlock(const nlohmann::json &graph);

} // namespace blindspot::pt2
