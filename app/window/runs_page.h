#pragma once

#include "window/run_edits.h"

#include <QWidget>

namespace blindspot {

class RunModel;

/// The table of all runs, with what can be done to those that are selected.
class RunsPage : public QWidget {
    Q_OBJECT

public:
    RunsPage(RunModel &runs, RunEdits &edits);

Q_SIGNALS:
    void showWanted(blindspot::RunId id);
    void sideBySideWanted(blindspot::RunId one, blindspot::RunId other);
};

} // namespace blindspot
