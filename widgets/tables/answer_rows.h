#pragma once

#include "jobs/wording/run_comparison.h"
#include "jobs/wording/worst_frames.h"
#include "widgets/tables/text_table.h"

// Objects, modules, frames and comparisons as the rows of a table.

namespace blindspot {

/// A row's key is the object's name. Only those that broke, if `isOfBroken`.
void showObjects(TextTable &table, const FrameObjects &objects, const Run &run, bool isOfBroken);
/// A row's key is the module's name. The bars share one logarithmic scale.
void showModules(TextTable &table, const Run &run);
/// A row's key is the frame's step.
void showFrames(TextTable &table, const FrameRanking &ranking);
/// A row's key is its place.
void showCompared(TextTable &table, const QStringList &header, const std::vector<ComparedRow> &rows);

} // namespace blindspot
