#pragma once

#include "jobs/wording/run_basis.h"

#include <QCoreApplication>

namespace blindspot {

/// What is plotted beside the loss: the run's lead figure, with lost boxes as a share of the clean ones.
class TaskMetric {
public:
    TaskMetric() = default;
    TaskMetric(const Run &run, const Prediction &prediction) {
        if (const Figure &lead = leadFigure(run, prediction); lead != figure::Loss)
            figure_ = &lead;
    }

    QString name() const {
        if (key() == figure::ChangedShare)
            return QCoreApplication::translate("TaskMetric", "Share changed");
        return key() == figure::BoxesLost ? QCoreApplication::translate("TaskMetric", "Boxes lost") : figure_->label;
    }

    double of(const Prediction &prediction) const {
        return prediction[key()] / (key() == figure::BoxesLost ? static_cast<double>(cleanBoxCount(prediction)) : 1);
    }

private:
    std::string_view key() const { return figure_ != nullptr ? figure_->key : figure::ChangedShare; }

    const Figure *figure_ = nullptr;
};

} // namespace blindspot
