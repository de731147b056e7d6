#pragma once

#include "jobs/run.h"

#include <QWidget>

class QLabel;

namespace blindspot {

class PredictionView;

/// The clean and the attacked prediction side by side.
class PredictionPanel : public QWidget {
    Q_OBJECT

public:
    PredictionPanel();

    void showRun(const Run &run);

private:
    PredictionView *clean_;
    PredictionView *attacked_;
    QLabel *cleanScore_;
    QLabel *attackedScore_;
    QLabel *legend_;
};

} // namespace blindspot
