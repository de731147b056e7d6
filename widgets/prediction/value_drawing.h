#pragma once

#include "widgets/common/legend.h"
#include "widgets/prediction/class_maps.h"

#include <QPainter>

namespace blindspot {

// Depth and trajectories.

/// A pixel for each cell of one view's depth. Near is bright.
QImage depthImage(const Prediction &prediction, size_t view, const OutputCard &card);
/// Blue where it has come nearer and orange where it has gone farther, fully so at twice or half.
QImage depthChangeImage(const Prediction &clean, const Prediction &attacked, size_t view);

/// From metres ahead and to the left to a square map that holds the clean path and the true one with room to spare.
QTransform pathMapTransform(const Prediction &clean, const QRectF &map);
/// The ground for a path that has no map to lie on: lines at round distances, and their scale.
void drawPathGround(QPainter &painter, const QRectF &map, const QTransform &metresToScreen);
/// The true path, the clean one and, if `shown` is another, that too. The clean one is then faint, unless
/// `marksChange`.
void drawPaths(QPainter &painter, const Prediction &clean, const Prediction &shown, const QTransform &metresToScreen,
               bool marksChange);

/// Of a depth or a trajectory. Empty for others.
QList<Legend::Entry> valueLegend(const Prediction &clean, const OutputCard &card);

} // namespace blindspot
