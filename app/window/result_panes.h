#pragma once

#include "window/workspace.h"

namespace blindspot {

class ClassTable;
class FigurePanel;
class LossPlot;
class MemoryPlot;
class PlanChart;
class PredictionPanel;
class SweepPlot;

/// Keeps the prediction, the table and the plots in step with a Workspace. Their docks own them.
class ResultPanes : public QObject {
    Q_OBJECT

public:
    explicit ResultPanes(Workspace &workspace);

    /// Those that cannot be seen are left until they can, unless `includesHidden`.
    void refresh(bool includesHidden = false);

    PredictionPanel *const prediction;
    ClassTable *const classes;
    LossPlot *const loss;
    SweepPlot *const sweep;
    MemoryPlot *const memory;
    PlanChart *const plan;
    FigurePanel *const figures;

private:
    std::vector<const ListedRun *> otherRuns() const;
    std::vector<const ListedRun *> sweptRuns() const;
    void showPlan();

    Workspace &workspace_;
    bool showsNextPlan_ = true; ///< Or the shown run's: whichever the user has touched last.
    RunId lastShown_ = 0;
};

} // namespace blindspot
