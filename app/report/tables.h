#pragma once

#include "jobs/run/run.h"
#include "report/document.h"

namespace blindspot::report {

/// Clean against attacked, the attacked images as they are exported, and noise.
Table findingTable(const Run &run);
/// It has no rows unless the run is a sweep whose attack stops.
Table afterAttackTable(const Run &run);
Table setupTable(const Run &run);
/// It has no rows if the run has no figures by class.
Table classTable(const Run &run);
/// What a reader needs to know of the run's classTable(). It may be empty.
QString classTableCaption(const Run &run, const Table &table);
/// It has no rows unless the model is a classifier.
Table likeliestClassesTable(const Run &run);

} // namespace blindspot::report
