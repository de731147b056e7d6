#pragma once

#include "jobs/queue/job_queue.h"
#include "report/document.h"

namespace blindspot::report {

/// Whether both are attacks with figures, of one model and card, on the same frames, under the same rules.
bool areComparable(const Run &one, const Run &other);
/// Whether, besides, both have a curve of the same loss by step.
bool hasComparableLoss(const Run &one, const Run &other);

/// The first of `runs` and those that are comparable with it, if there are any.
std::optional<Table> comparisonTable(const std::vector<ListedRun> &runs);

} // namespace blindspot::report
