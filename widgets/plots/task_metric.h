#pragma once

#include "jobs/run_basis.h"

#include <QCoreApplication>

namespace blindspot {

inline int64_t cleanBoxCount(const Detections &boxes) { return boxes.found - boxes.gained + boxes.lost; }

/// What is plotted beside the loss: the share of a detector's boxes that are lost, a classifier's accuracy or mIoU
/// where the scene has labels, or else the share of the prediction that changed.
struct TaskMetric {
    enum class Kind : uint8_t { Changed, Miou, Accuracy, BoxesLost };

    Kind kind = Kind::Changed;

    static TaskMetric suiting(const Run &run, const Prediction &prediction) {
        if (metricOf(run, prediction) == Metric::Accuracy)
            return {Kind::Accuracy};
        return {prediction.detections ? Kind::BoxesLost : (prediction.miou ? Kind::Miou : Kind::Changed)};
    }

    QString name() const {
        if (kind == Kind::Accuracy)
            return QCoreApplication::translate("TaskMetric", "Accuracy");
        if (kind == Kind::BoxesLost)
            return QCoreApplication::translate("TaskMetric", "Boxes lost");
        return kind == Kind::Miou ? "mIoU" : QCoreApplication::translate("TaskMetric", "Share changed");
    }

    double of(const Prediction &prediction) const {
        if (kind == Kind::Accuracy)
            return prediction.accuracy.value_or(qQNaN());
        if (kind != Kind::BoxesLost)
            return kind == Kind::Miou ? prediction.miou.value_or(qQNaN()) : prediction.changedShare;
        const Detections boxes = prediction.detections.value_or(Detections{});
        return cleanBoxCount(boxes) > 0 ? static_cast<double>(boxes.lost) / static_cast<double>(cleanBoxCount(boxes))
                                        : qQNaN();
    }
};

} // namespace blindspot
