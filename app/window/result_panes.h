#pragma once

#include "window/workspace.h"

namespace blindspot {

class Captioned;
class ClassTable;
class FigurePanel;
class LossPlot;
class MemoryPlot;
class PlanChart;
class PredictionPanel;
class ResultPictures;
class SweepPlot;

/// Keeps the prediction, the table and the plots in step with a Workspace. Their docks own them.
class ResultPanes : public QObject {
    Q_OBJECT

public:
    ResultPanes(Workspace &workspace, ResultPictures &pictures);

    /// Those that cannot be seen are left until they can, unless `includesHidden`.
    void refresh(bool includesHidden = false);

    PredictionPanel *const prediction;
    LossPlot *const loss;
    SweepPlot *const sweep;
    MemoryPlot *const memory;
    PlanChart *const plan;
    ClassTable *const classTable;
    FigurePanel *const figureTable;
    Captioned *const classes;
    Captioned *const figures;

private:
    std::vector<const ListedRun *> otherRuns() const;
    std::vector<const ListedRun *> sweptRuns() const;
    void showPrediction();
    void showClasses(const NamedMoment &shown) const;
    void showFigures(const NamedMoment &shown) const;
    void showLoss(const Moment &moment) const;
    void showPlan();

    Workspace &workspace_;
    ResultPictures &pictures_;
    bool showsNextPlan_ = true; ///< Or the shown run's: whichever the user has touched last.
    RunId lastShown_ = 0;
};

} // namespace blindspot
