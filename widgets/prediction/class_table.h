#pragma once

#include "jobs/replay/moment.h"

#include <QTreeWidget>

namespace blindspot {

/// By class: how many cells have it before and after, how many kept it, and its IoU where there are labels.
/// A detector has AP in place of IoU, and a 3D one nuScenes' other figures after that.
class ClassTable : public QTreeWidget {
    Q_OBJECT

public:
    enum Column : uint8_t { Name, CleanCells, AttackedCells, Kept, CleanIou, AttackedIou, NoiseIou, FirstMetric };

    ClassTable();

    /// Of a sweep over frames, it shows the IoU over all of them at the largest eps.
    void showMoment(const Moment &moment, const std::string &head = {});

protected:
    void paintEvent(QPaintEvent *event) override;

private:
    void showHeader(const QString &score, const QStringList &metrics);
    void showRows(const OutputCard &card, const Prediction &clean, const Prediction &attacked, const Prediction &noise);

    std::vector<Array<uint8_t>> shown_; ///< Tells whether anything has changed.
    OutputCard card_;
    QString emptyText_;
};

} // namespace blindspot
