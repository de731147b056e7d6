#pragma once

#include "protocol/events.h"

namespace blindspot {

/// The table that `blindspot plan` prints.
std::string planText(const Planned &plan, const Breakdown &breakdown);

} // namespace blindspot
