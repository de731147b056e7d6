#pragma once

#include "window/workspace.h"

#include <QWidget>

class QComboBox;

namespace blindspot {

class RunList;
class RunMenu;

/// The list of runs, with what can be done to them.
class RunsPane : public QWidget {
    Q_OBJECT

public:
    RunsPane(Workspace &workspace, const RunMenu &commands);

private:
    void showRuns();

    Workspace &workspace_;
    RunList *list_;
    QComboBox *compare_;
    std::vector<RunId> comparable_;
};

} // namespace blindspot
