#pragma once

#include "jobs/wording/figure_table.h"

#include <QTreeWidget>

namespace blindspot {

/// A run's figures beside those for noise, or for the weights' gradient, its size by layer.
class FigurePanel : public QTreeWidget {
    Q_OBJECT

public:
    FigurePanel();

    void showRun(const Run &run);

protected:
    void paintEvent(QPaintEvent *event) override;

private:
    void drawBars(const std::vector<WeightGradient> &layers);

    FigureTable shown_;
};

} // namespace blindspot
