#pragma once

#include "widgets/prediction/class_maps.h"

#include <QPainter>

namespace blindspot {

/// What a per-view output spans, in image pixels: what the card's crop leaves, and its padding.
QRectF inputArea(const Card &card, QSize image);

struct Detection {
    int classIndex = 0;
    double confidence = 0;
    QRectF box; ///< In shares of the input area.
};

/// What a detector's query found, if it is not the last class, which stands for "no object".
std::optional<Detection> detectionOf(const Prediction &prediction, size_t view, size_t query);
void drawDetection(QPainter &painter, const Detection &detection, const QRectF &area, const QString &label,
                   const QPen &pen);

/// Draws a prediction that isPerView() over a camera's image, with its `trueBoxes`. Text keeps within `visible`.
void drawOverView(QPainter &painter, const Prediction &prediction, const Card &card, size_t view,
                  const QTransform &imageToScreen, QSize image, const QRectF &visible);

/// From metres ahead and to the left to a bird's-eye map of so many rows. Nothing if its card gives it no scale.
std::optional<QTransform> metresToMap(const QRectF &map, const OutputCard &card, int rows);

/// The edges between the classes of [rows, columns].
void drawTruth(QPainter &painter, const Array<int32_t> &classes, const QRectF &map);

/// Facing up: at the origin, or else in the middle of the map.
void drawEgoCar(QPainter &painter, const QRectF &map, const std::optional<QTransform> &metresToScreen);

} // namespace blindspot
