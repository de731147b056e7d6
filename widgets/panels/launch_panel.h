#pragma once

#include "jobs/queue/cost_estimates.h"

#include <QWidget>

class QLabel;

namespace blindspot {

/// What the next run will cost, and the buttons that start it.
class LaunchPanel : public QWidget {
    Q_OBJECT

public:
    LaunchPanel(QAction &gradient, QAction &series, QAction &run);

    void showCost(const CostEstimate &cost, const JobSpec &spec);
    /// Says why there is no cost to show.
    void showNoCost(const QString &reason);

private:
    QLabel *cost_;
};

} // namespace blindspot
