#pragma once

#include "protocol/events.h"

#include <QWidget>

class QCPBars;
class QCustomPlot;
class QLabel;
class QScrollArea;

namespace blindspot {

class Legend;

/// By module, what plain autograd would keep for the backward pass, beside what the plan keeps.
class PlanChart : public QWidget {
    Q_OBJECT

public:
    PlanChart();

    /// `subject` says whose plan it is.
    void showPlan(const QString &subject, const std::vector<ModuleMemory> &modules);

protected:
    void changeEvent(QEvent *event) override;
    void paintEvent(QPaintEvent *event) override;

private:
    void showValuesAt(QPointF place);

    QLabel *summary_;
    QScrollArea *scroller_;
    QCustomPlot *canvas_;
    QCPBars *plain_;
    QCPBars *kept_;
    Legend *legend_;
    std::vector<ModuleMemory> modules_;
};

} // namespace blindspot
