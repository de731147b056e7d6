#pragma once

#include "jobs/job_queue.h"
#include "report/document.h"

namespace blindspot::report {

/// Clean against attacked, the attacked images as they are exported, and noise.
Table findingTable(const Run &run);
/// `delta` may be empty.
Table threatTable(const Run &run, const Array<float> &delta);
Table setupTable(const Run &run);
/// It has no rows if the run has no figures by class.
Table classTable(const Run &run);
/// It has no rows unless the model is a classifier.
Table likeliestClassesTable(const Run &run);
Table comparisonTable(const std::vector<ListedRun> &runs);

/// "all pixels" or "20% of the pixels".
QString selectedPixelsText(const Job &job);
QString epsText(const AttackSettings &attack);
/// For a run that has one.
std::pair<Prediction, Prediction> effectOf(const Run &run);
QString shortModelName(const JobSpec &spec);

} // namespace blindspot::report
