#pragma once

#include "window/run_viewer.h"

#include <QStatusBar>

class QLabel;
class QProgressBar;
class QToolButton;

namespace blindspot {

/// What the worker is doing, and what the shown attack did. The pixel under the cursor takes the place of both.
class StatusLine : public QStatusBar {
    Q_OBJECT

public:
    StatusLine(JobQueue &queue, OpenInputs &open, RunViewer &viewer);

    void showReadout(const QString &text);

private:
    void showState();

    JobQueue &queue_;
    OpenInputs &open_;
    RunViewer &viewer_;
    QProgressBar *progress_;
    QToolButton *stopIndexing_;
    QLabel *status_;
    QLabel *effect_;
    QLabel *readout_;
};

} // namespace blindspot
