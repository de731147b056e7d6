#pragma once

#include "jobs/queue/job_queue.h"
#include "report/document.h"

// The sections on objects, searches, modules, frames and another run. Each is empty where the run has nothing to say.

namespace blindspot::report {

/// What the finding's caption adds on the search, the chosen object and all objects, in sentences after a space.
QString answerSentences(const Run &run);

/// Those that broke, enlarged before and after, and then their table. This takes a while.
std::vector<Block> brokenObjectBlocks(const Run &run);
/// `plot` is that of the trials.
std::vector<Block> searchBlocks(const Run &run, const std::optional<Gallery> &plot);
std::vector<Block> moduleBlocks(const Run &run);
std::vector<Block> worstFrameBlocks(const Run &run);
/// The first run and that one, if it is among them. Both must have their arrays.
std::vector<Block> sideBySideBlocks(const std::vector<ListedRun> &runs, RunId beside);

/// What each of the worst case's attacks added, the resilience to corruptions, and the transfer to other models.
std::vector<Block> evaluationBlocks(const Run &run);

} // namespace blindspot::report
