#pragma once

#include "jobs/run.h"

#include <QWidget>

class QCPGraph;
class QCustomPlot;
class QLabel;

namespace blindspot {

/// A titled plot that follows the palette.
class RunPlot : public QWidget {
    Q_OBJECT

protected:
    RunPlot(const QString &title, const QString &xLabel);

    QCPGraph *addCurve(const QString &name, QColor colour);
    /// Both axes start at zero.
    void redraw(double right, double top, const QString &readout);
    void changeEvent(QEvent *event) override;

    QCustomPlot &plot() const { return *plot_; }
    QLabel &title() const { return *title_; }

private:
    void followPalette();

    QLabel *title_;
    QLabel *readout_;
    QCustomPlot *plot_;
};

class LossPlot : public RunPlot {
    Q_OBJECT

public:
    LossPlot();
    void showRun(const Run &run);

private:
    QCPGraph *loss_;
    QCPGraph *clean_;
};

class MemoryPlot : public RunPlot {
    Q_OBJECT

public:
    MemoryPlot();
    void showRun(const Run &run);

private:
    QCPGraph *total_;
    QCPGraph *tensors_;
};

} // namespace blindspot
