#pragma once

#include "jobs/run.h"

namespace blindspot {

/// Runs a job to its end, with progress and warnings on standard error. Ctrl-C cancels it.
/// If `onEvent` throws, the job is stopped and the exception passed on.
Run runInTerminal(const Job &job, const std::function<void(const Event &)> &onEvent = {});

} // namespace blindspot
