#pragma once

#include "protocol/events.h"

namespace blindspot {

/// Sentences on where the cone ends and the views join, and on what the plan does to save memory.
std::vector<std::string> planRemarks(const Breakdown &breakdown);

} // namespace blindspot
