#pragma once

#include "jobs/run/run.h"
#include "widgets/plots/plot.h"

namespace blindspot {

/// A search's trials in turn: what each was given, and whether it fooled the model.
class SearchPlot : public Plot {
    Q_OBJECT

public:
    SearchPlot();

    void showRun(const Run &run);

protected:
    Hover hoverAt(double x) const override;

private:
    QStringList trials_; ///< In words. They also tell whether anything has changed.
};

} // namespace blindspot
