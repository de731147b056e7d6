#pragma once

#include "jobs/run/run.h"

namespace blindspot {

/// Throws MalformedMessage unless the run's parts fit together as those from a worker do. Drawing and exporting rely
/// on that, and a project may come from anywhere.
void checkStoredRun(const Run &run, bool hasResultValues = true);

} // namespace blindspot
