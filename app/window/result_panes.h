#pragma once

#include "window/run_viewer.h"

namespace blindspot {

class Captioned;
class ClassTable;
class FigurePanel;
class LossPlot;
class MemoryPlot;
class PlanChart;
class PredictionPanel;
class ResultPictures;
class SearchPlot;
class SeriesPlot;

/// Keeps the prediction, the table and the plots in step with the run that is shown. Their docks own them.
class ResultPanes : public QObject {
    Q_OBJECT

public:
    ResultPanes(JobQueue &queue, BackgroundRequests &requests, ProjectDocument &project, SelectionDocument &selection,
                OpenInputs &open, RunViewer &viewer, ResultPictures &pictures);

    /// Those that cannot be seen are left until they can, unless `includesHidden`.
    void refresh(bool includesHidden = false);

    PredictionPanel *const prediction;
    LossPlot *const loss;
    SeriesPlot *const series;
    SearchPlot *const search;
    MemoryPlot *const memory;
    PlanChart *const plan;
    ClassTable *const classTable;
    FigurePanel *const figureTable;
    Captioned *const classes;
    Captioned *const figures;

private:
    std::vector<const ListedRun *> otherRuns() const;
    std::vector<const ListedRun *> seriesRuns() const;
    bool hasNewFigures(const QWidget *pane, const NamedMoment &shown);
    void showPrediction();
    void showClasses(const NamedMoment &shown);
    void showFigures(const NamedMoment &shown);
    void showLoss(const Moment &moment) const;
    void showPlan();

    JobQueue &queue_;
    BackgroundRequests &requests_;
    ProjectDocument &project_;
    SelectionDocument &selection_;
    OpenInputs &open_;
    RunViewer &viewer_;
    ResultPictures &pictures_;
    bool showsNextPlan_ = true; ///< Or the shown run's: whichever the user has touched last.
    RunId lastShown_ = 0;
    std::map<const QWidget *, QString> shownCurves_;
    QStringList figureRemarks_;
};

} // namespace blindspot
