#pragma once

#include "protocol/job.h"

namespace blindspot {

/// Whether, as far as the card says, the head that would then lead has that loss besides its usual one. The worker
/// has the last word, since only it knows the output's shape.
bool isLossOffered(LossKind kind, JobSpec spec);

} // namespace blindspot
