#pragma once

#include "jobs/run/run.h"
#include "report/document.h"

namespace blindspot::report {

/// A report's first section: what was done and what came of it, the figures, and what they rest on.
/// The run must have an effect.
std::vector<Block> findingBlocks(const Run &run, size_t warnings);

} // namespace blindspot::report
