#pragma once

#include "engine/device.h"
#include "engine/executor.h"
#include "protocol/events.h"
#include "protocol/job.h"

namespace blindspot {

using EventSink = std::function<void(const Event &)>;

/// Runs a job, reporting all but its memory samples and its end.
/// Throws BadInput, OverBudget, what `checkStop` throws, or std::exception if it fails.
void runTask(const Job &job, Device &device, const EventSink &report, const StopCheck &checkStop);

} // namespace blindspot
