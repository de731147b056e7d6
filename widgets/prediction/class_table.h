#pragma once

#include "jobs/moment.h"

#include <QTreeWidget>

namespace blindspot {

/// By class: how many cells have it before and after, how many kept it, and its IoU where there are labels.
class ClassTable : public QTreeWidget {
    Q_OBJECT

public:
    enum Column : uint8_t { Name, CleanCells, AttackedCells, Kept, CleanIou, AttackedIou, NoiseIou };

    ClassTable();

    void showMoment(const Moment &moment);

protected:
    void paintEvent(QPaintEvent *event) override;

private:
    Prediction clean_;
    Prediction attacked_;
    Array<float> noiseIou_;
};

} // namespace blindspot
