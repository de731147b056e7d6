#pragma once

#include "attack/job_context.h"

namespace blindspot {

/// Runs a job, reporting all but its memory samples and its end.
/// Throws BadInput, OverBudget, what the stop check throws, or std::exception if it fails.
void runTask(const JobContext &context);

} // namespace blindspot
