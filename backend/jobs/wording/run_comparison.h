#pragma once

#include "jobs/objects/frame_objects.h"
#include "jobs/wording/figure_table.h"

// Runs in a table, and two of them side by side.

namespace blindspot {

struct RunCell {
    std::string text;
    double value = NAN; ///< What it is sorted by, if it is a number.
};

/// The settings and figures that tell runs apart, after their numbers and names.
const std::vector<std::string> &runColumns();
std::vector<RunCell> runCells(const Run &run);

struct ComparedRow {
    std::string label;
    std::string one;
    std::string other;
    bool differs = false;
};

/// All that decides a result and applies to either, those that differ first.
std::vector<ComparedRow> compareSettings(const Run &one, const Run &other);
/// Each as "clean → attacked".
std::vector<ComparedRow> compareFigures(const Run &one, const Run &other);

/// One thing in the frame, as either run has it. At most one is null.
using ObjectPair = std::pair<const FrameObject *, const FrameObject *>;
/// Without `areOfOneFrame` none are paired.
std::vector<ObjectPair> pairObjects(const FrameObjects &one, const FrameObjects &other, bool areOfOneFrame);
bool showSameFrame(const Run &one, const Run &other);
ComparedRow compareObject(const ObjectPair &pair, const FrameObjects &one, const FrameObjects &other);

/// All of them, for runs that have their arrays. None unless they are of one frame.
std::vector<ComparedRow> compareObjects(const Run &one, const Run &other);

/// Those that differ have an asterisk.
FigureTable comparedTable(const std::string &title, const std::vector<ComparedRow> &rows, RunId one, RunId other);

} // namespace blindspot
