#pragma once

#include "jobs/replay/moment.h"

#include <QTimer>
#include <QWidget>

class QLabel;
class QSlider;

namespace blindspot {

/// Scrubs and plays the steps of a run that have pictures. At its right end it follows the run.
class Timeline : public QWidget {
    Q_OBJECT

public:
    /// `play` is checkable.
    explicit Timeline(QAction &play);

    void showMoment(const Moment &moment);
    void moveBy(int stops);

Q_SIGNALS:
    void stepChosen(std::optional<int> step);

private:
    void choose(int stop);
    void setPlaying(bool isPlaying);

    QAction &play_;
    QSlider *slider_;
    QLabel *place_;
    QTimer player_;
    std::vector<int> stops_; ///< The slider has one more place than these.
};

} // namespace blindspot
