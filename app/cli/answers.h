#pragma once

#include "cli/outcome.h"
#include "jobs/objects/frame_objects.h"

// What a run says of objects, searches, activations and frames, for scripts and for people.

namespace blindspot {

Json objectsJson(const FrameObjects &objects, const Run &run);
/// As far as the run has them: `object`, `objects` and `gradient_shares`.
Json answersJson(const Run &run);
/// In whole lines.
std::string answersText(const Run &run);

} // namespace blindspot
