#pragma once

#include "window/run_viewer.h"

#include <QWidget>

class QToolButton;

namespace blindspot {

class Captioned;
class LayerBar;
class TextTable;

/// How far the shown attack moves each module's outputs. Choosing a module shows where.
class ModulesPane : public QWidget {
    Q_OBJECT

public:
    /// `why` is the command that measures them, which this enables and carries out.
    ModulesPane(JobQueue &queue, RunViewer &viewer, LayerBar &layers, QAction &why);

Q_SIGNALS:
    void asked();

private:
    const ListedRun *subject() const;
    void ask();
    void measureWhenDue();
    void showRun();

    JobQueue &queue_;
    RunViewer &viewer_;
    LayerBar &layers_;
    QAction &why_;
    TextTable *table_;
    Captioned *captioned_;
    QToolButton *measure_;
    RunId toMeasure_ = 0; ///< Once it has ended.
    RunId toExplain_ = 0; ///< Its peak module is chosen once it is shown with its activations.
    QString shown_;       ///< Tells whether anything has changed.
};

} // namespace blindspot
