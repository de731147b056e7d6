#pragma once

#include "jobs/wording/figure_table.h"

// The worst case's attacks, and transfer to other models. Tables have no rows for a run without those.

namespace blindspot {

/// The worst case once one of its attacks has had its turn.
struct StageRow {
    std::string name;
    int64_t attackedSamples = 0;
    Prediction worst;
};

/// Of that point of a data set's curve. Those of a run on one frame are the attacks that it has taken.
std::vector<StageRow> stageRows(const Run &run, size_t point);

/// What each attack added, at the largest eps.
FigureTable stageTable(const Run &run);

/// In the order of JobSpec::transfers, at the last point of a curve.
const std::vector<CurvePoint> &transferScores(const Run &run);

/// A run that holds only those figures, as if they were the other model's own sweep.
Run runOfTransfer(const Run &run, size_t transfer);

FigureTable transferTable(const Run &run);

/// These tables and the corruptions', each with its title.
std::vector<std::pair<std::string, FigureTable>> evaluationTables(const Run &run);

/// The most that the worst case takes on one frame. A forward pass counts as half a step.
struct WorstCaseCost {
    int64_t gradients = 0;
    int64_t queries = 0;
    double seconds = 0;
    std::vector<std::string> attacks;
};

WorstCaseCost worstCaseCost(const Breakdown &breakdown);

} // namespace blindspot
