#pragma once

#include "cli/arguments.h"
#include "jobs/run/run.h"

#include <stdexcept>

namespace blindspot {

/// Applies --object with its goal and pixels, and the searches. For an object it runs the model on the clean frame,
/// and for its strongest pixels takes its gradient. Throws BadInput, or JobFailed.
Job withObjectAndSearch(Job job, const Arguments &arguments);

/// A job that had to come before the one that was asked for has not finished.
struct JobFailed : std::runtime_error {
    explicit JobFailed(const Ended &end) : std::runtime_error(end.message), outcome(end.outcome) {}

    Outcome outcome;
};

/// With the job's model and frame. Throws JobFailed.
Run cleanRunOf(Job job);

} // namespace blindspot
