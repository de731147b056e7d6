#pragma once

#include "protocol/events.h"

#include <QCoreApplication>

namespace blindspot {

/// What is plotted beside the loss: mIoU where the scene has labels, else the share of the prediction that changed.
struct TaskMetric {
    bool isMiou = false;

    QString name() const { return isMiou ? "mIoU" : QCoreApplication::translate("TaskMetric", "Share changed"); }
    double of(const Prediction &prediction) const {
        return isMiou ? prediction.miou.value_or(qQNaN()) : prediction.changedShare;
    }
};

} // namespace blindspot
