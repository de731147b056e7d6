#pragma once

#include "jobs/queue/job_queue.h"

namespace blindspot {

/// What a run is doing, or what came of it.
QString stateText(const ListedRun &listed);

} // namespace blindspot
