#pragma once

#include "jobs/options/inputs.h"
#include "jobs/run/run.h"

namespace blindspot {

/// The attack that a step of a run on a data set made on its frame, as a job of its own. It reads the frame, from
/// `scene` if that is open. The run must have its arrays. Throws BadInput.
Job frameAttackJob(const Run &run, const Step &step, const InputOptions &options = {});

/// A sentence on whether that job's result is the one that the step has stored.
std::string rebuiltFrameText(const Step &stored, const Prediction &rebuilt);

} // namespace blindspot
