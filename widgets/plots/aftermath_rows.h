#pragma once

#include "jobs/wording/figure_table.h"

namespace blindspot {

/// For a sweep whose attack stops, at its largest eps: the attacked frames, and then the first after them, the second,
/// and so on. Empty for any other run.
std::vector<const CurvePoint *> aftermathPoints(const Run &run);
/// The lead figure in each of those that has frames, clean, attacked and with noise.
FigureTable aftermathTable(const Run &run);

} // namespace blindspot
