#pragma once

#include "jobs/run/run.h"

namespace blindspot {

/// Runs a job to its end, with warnings, and the progress of `run`, on standard error. Ctrl-C cancels it, and so does
/// `onEvent` by returning true. If that throws, the job is stopped and the exception passed on.
Ended runInTerminal(const Job &job, const Run &run, const std::function<bool(const Event &)> &onEvent);

/// Gives a run that has a result its Activations, and then gives those to `store`.
Ended traceInTerminal(Run &run, const EventSink &store);
/// For a new run, which is given each event before `then` is.
void runInTerminal(Run &run, const EventSink &then = {});

} // namespace blindspot
