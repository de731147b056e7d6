#pragma once

#include "window/launcher.h"

#include <QWidget>

class QComboBox;

namespace blindspot {

class Captioned;
class TextTable;

/// The frames of the last run on a data set that was shown, the worst first. Opening one rebuilds its attack.
class FramesPane : public QWidget {
    Q_OBJECT

public:
    FramesPane(JobQueue &queue, ProjectDocument &project, OpenInputs &open, RunViewer &viewer, Background &background,
               Messages &messages, Launcher &launcher);

Q_SIGNALS:
    void frameOpened();

protected:
    void showEvent(QShowEvent *event) override;

private:
    void followViewer();
    void showRows();
    void open(int step);
    void startOrShow(const Job &job, const Step &step);

    JobQueue &queue_;
    ProjectDocument &project_;
    OpenInputs &open_;
    RunViewer &viewer_;
    Background &background_;
    Messages &messages_;
    Launcher &launcher_;
    QComboBox *eps_;
    TextTable *table_;
    Captioned *captioned_;
    RunId listed_ = 0;
    QTimer redraw_;
    size_t stepCount_ = 0;
    std::map<RunId, Step> rebuilding_;
};

} // namespace blindspot
