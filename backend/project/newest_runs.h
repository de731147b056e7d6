#pragma once

#include "jobs/run.h"

#include <filesystem>

namespace blindspot {

struct NewestRuns {
    std::vector<Run> runs; ///< Oldest first, and at least one. Those on one frame share its pixels.
    std::string leftOut;   ///< A sentence on the runs that are not among them, or empty.
};

/// As many of a project's runs as take about `mostBytes`. Throws as Project does if the newest cannot be read.
NewestRuns loadNewestRuns(const std::filesystem::path &path, int64_t mostBytes);

} // namespace blindspot
