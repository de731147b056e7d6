#pragma once

#include "jobs/run/run.h"

namespace blindspot {

struct SeriesJob {
    Job job;
    SeriesPoint point;
};

/// `list` is as typed: "1/255, 2/255, 4/255". The step size keeps its ratio to eps. Throws BadInput.
std::vector<SeriesJob> epsSeries(const Job &job, const std::string &list);

/// Each camera that has selected pixels, with those pixels alone.
std::vector<SeriesJob> cameraSeries(const Job &job);

} // namespace blindspot
