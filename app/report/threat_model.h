#pragma once

#include "jobs/run/run.h"
#include "report/document.h"

namespace blindspot::report {

/// What the attack knew, could change, was after, and did. `delta` may be empty.
Table threatTable(const Run &run, const Array<float> &delta);

} // namespace blindspot::report
