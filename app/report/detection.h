#pragma once

#include "jobs/run/run.h"
#include "report/document.h"

// What a report says of a detector. Each `run` is of one head alone.
namespace blindspot::report {

/// "took the model's mAP from 0.41 to 0.02 and its NDS from 0.45 to 0.11, and made it lose 8 of its 12 boxes, move 2
/// and invent 5".
QString detectorOutcomeText(const Prediction &clean, const Prediction &attacked);
/// Sentences on how boxes are compared and scored.
QStringList detectorBasis(const Run &run);
/// What a loss of boxes is after, and what it is limited to.
QString detectorGoalText(const Run &run);

/// What became of each class's 3D boxes, and each class's figures by the benchmark, with their captions.
std::vector<Block> detectorClassBlocks(const Run &run);

} // namespace blindspot::report
