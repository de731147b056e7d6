#pragma once

#include "jobs/run/run.h"

// A run over a data set sums its frames' figures. If it began under other rules, going on would mix two kinds of them,
// so resuming it keeps it as it is, and makes a new run with its settings.
namespace blindspot {

bool mustRestart(const Run &run);

/// The new run. This reads files, so it is not for the GUI thread. Throws BadInput.
Run restarted(const Run &run);

/// For the old run, once the new one has a plan.
Note restartNote(RunId newRun);

} // namespace blindspot
