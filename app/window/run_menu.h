#pragma once

#include "window/launcher.h"
#include "window/run_edits.h"

#include <QDeadlineTimer>
#include <QMenu>

namespace blindspot {

class LaunchPanel;

/// Starting, holding and stopping runs.
class RunMenu : public QMenu {
    Q_OBJECT

public:
    RunMenu(JobQueue &queue, BackgroundRequests &requests, SelectionDocument &selection, OpenInputs &open,
            RunViewer &viewer, Launcher &launcher, RunEdits &edits, QWidget *window);

    /// For the caller to place.
    LaunchPanel *panel = nullptr;
    QAction *pause = nullptr;
    QAction *cancel = nullptr;
    QAction *cancelShown = nullptr;
    QAction *patch = nullptr;
    QAction *resume = nullptr;
    QAction *more = nullptr;
    QAction *rename = nullptr;
    QAction *duplicate = nullptr;
    QAction *remove = nullptr;

private:
    void askForSeries();
    void askForDataSet();
    void askForOverlay();
    void askForTransfer();
    void askForMoreSteps();
    void askForLabel();
    void cancelRun();
    bool isRepeatedPress();
    void updateActions();
    void showCost();

    JobQueue &queue_;
    BackgroundRequests &requests_;
    SelectionDocument &selection_;
    OpenInputs &open_;
    RunViewer &viewer_;
    Launcher &launcher_;
    RunEdits &edits_;
    QAction *run_ = nullptr;
    QAction *gradient_ = nullptr;
    QAction *series_ = nullptr;
    QAction *evaluate_ = nullptr;
    QAction *transfer_ = nullptr;
    QAction *dataSet_ = nullptr;
    QAction *overlay_ = nullptr;
    QAction *check_ = nullptr;
    QAction *cancelAll_ = nullptr;
    QDeadlineTimer repeatsEnd_;
};

} // namespace blindspot
