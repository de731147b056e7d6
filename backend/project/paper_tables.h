#pragma once

#include "jobs/run/run.h"

#include <filesystem>

// Runs as tables for a paper: LaTeX, Markdown or CSV, as the name's ending says. The runs must have their figures by
// class. Each function throws BadInput for another ending, and for runs that have nothing to fill the table with.

namespace blindspot {

void checkTableName(const std::filesystem::path &name);

/// A row for each run, eps or corruption, model and figure. What all rows share is said once, in the caption.
std::string runTableText(const std::map<RunId, Run> &runs, const std::filesystem::path &name);

/// A row for each attack, and a column for each model that one was scored on.
std::string transferMatrixText(const std::map<RunId, Run> &runs, const std::filesystem::path &name);

/// A row for each sweep over corruptions, with its resilience rates and, if there is a baseline, its mCE.
std::string corruptionTableText(const std::map<RunId, Run> &runs, const Run *baseline,
                                const std::filesystem::path &name);

} // namespace blindspot
