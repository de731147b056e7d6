#pragma once

#include "jobs/run/run.h"

namespace blindspot {

inline bool isShard(const Run &run) { return run.job.spec.is<task::Sweep>() && run.job.spec.dataSet()->shardCount > 0; }

struct Shard {
    std::string origin; ///< As in "run 1 of 'a.blindspot'".
    Run run;
};

/// The run that one sweep of all their frames would have been, with the same figures to the last bit. It has the frame
/// of the first. Throws BadInput, with a line for each shard that is missing, repeated, unfinished or of another sweep.
Run mergedSweep(const std::vector<Shard> &shards);

} // namespace blindspot
