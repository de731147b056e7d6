#pragma once

#include "jobs/moment.h"

#include <QPoint>
#include <QString>

namespace blindspot {

/// All that is known of one pixel: its clean and attacked values, its perturbation and its gradient.
/// `gradientRun` is a finished Gradient job on the same frame, or null. It stands in where the moment has no gradient.
QString readoutText(const Moment &moment, const Run *gradientRun, size_t view, QPoint pixel);

} // namespace blindspot
