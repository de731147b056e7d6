#pragma once

#include "jobs/replay/moment.h"

#include <QPoint>
#include <QString>

namespace blindspot {

/// All that is known of one pixel: its clean and attacked values, its perturbation and its gradient.
QString readoutText(const Moment &moment, size_t view, QPoint pixel);

} // namespace blindspot
