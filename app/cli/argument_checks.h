#pragma once

#include "cli/arguments.h"

namespace blindspot {

/// Refuses options that would have no effect together, and commands that would do nothing. Throws BadInput.
void requireNothingPassedOver(const Arguments &arguments);

} // namespace blindspot
