#pragma once

#include "jobs/moment.h"
#include "widgets/prediction/prediction_view.h"

#include <array>

class QComboBox;
class QLabel;
class QSlider;

namespace blindspot {

class Legend;

/// The clean and the attacked prediction, and what differs, side by side.
class PredictionPanel : public QWidget {
    Q_OBJECT

public:
    PredictionPanel();

    void showMoment(const Moment &moment, const std::optional<Aim> &aim);

Q_SIGNALS:
    void aimed(const blindspot::Aim &aim);

private:
    void showChoices();
    void redraw();

    Prediction clean_;
    Prediction attacked_;
    Card card_;
    Frame frame_;
    std::optional<Aim> aim_;
    std::array<PredictionView *, 3> views_{};
    std::array<QLabel *, 3> scores_{};
    QComboBox *map_;
    QSlider *height_;
    QLabel *heightName_;
    Legend *legend_;
};

} // namespace blindspot
