#pragma once

#include "cli/arguments.h"
#include "protocol/events.h"

namespace blindspot {

/// Runs any command but the window, prints its result, and returns the exit status.
/// Throws BadInput, or std::exception if it fails outside the worker.
int runCommand(const Arguments &arguments);

/// Prints why a command did not get going, and returns the exit status.
int reportFailure(const Arguments &arguments, const Ended &ended);

} // namespace blindspot
