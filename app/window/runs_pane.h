#pragma once

#include "window/run_viewer.h"

#include <QWidget>

class QComboBox;

namespace blindspot {

class RunList;
class RunMenu;

/// The list of runs, with what can be done to them.
class RunsPane : public QWidget {
    Q_OBJECT

public:
    RunsPane(JobQueue &queue, ProjectDocument &project, OpenInputs &open, RunViewer &viewer, const RunMenu &commands);

private:
    void showRuns();

    JobQueue &queue_;
    ProjectDocument &project_;
    OpenInputs &open_;
    RunViewer &viewer_;
    RunList *list_;
    QComboBox *compare_;
    std::vector<RunId> comparable_;
};

} // namespace blindspot
