#pragma once

#include "window/run_viewer.h"

#include <QWidget>

class QComboBox;

namespace blindspot {

class RunList;
class RunMenu;
class RunModel;

/// The list of runs, with what can be done to them.
class RunsPane : public QWidget {
    Q_OBJECT

public:
    RunsPane(JobQueue &queue, ProjectDocument &project, OpenInputs &open, RunViewer &viewer, RunModel &runs,
             const RunMenu &commands);

    bool eventFilter(QObject *watched, QEvent *event) override;

private:
    bool isComparable(const ListedRun &listed) const;
    void listInBox(const std::vector<RunId> &ids);
    void showRuns();

    JobQueue &queue_;
    OpenInputs &open_;
    RunViewer &viewer_;
    RunList *list_;
    QComboBox *compare_;
    std::vector<RunId> listed_; ///< In compare_.
};

} // namespace blindspot
