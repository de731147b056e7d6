#pragma once

#include "cli/arguments.h"

namespace blindspot {

/// A job array that runs the sweep of the command line in shards, and merges them into its --out.
std::string slurmScript(const Arguments &arguments, int shardCount);

} // namespace blindspot
