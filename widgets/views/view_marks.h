#pragma once

#include "core/patch.h"

#include <QPainter>

namespace blindspot {

// What is drawn over a camera's image. All of it is light on dark in either theme, since the image is its ground.

/// Lines between pixels, once they are large enough to be counted.
void drawPixelGrid(QPainter &painter, const QTransform &imageToView, const QRect &view);
/// The outlines of what a selection reaches, which are in the image's pixels.
void drawReach(QPainter &painter, const QTransform &imageToView, const QList<QRect> &reach);
/// As a chequerboard, which shows its perspective.
void drawPatchPlace(QPainter &painter, const QTransform &imageToView, const PatchSighting &patch);

void drawWipe(QPainter &painter, const QRect &view, double x, const QString &leftLabel, const QString &rightLabel);
/// The view's share of the gradient.
/// A share that is NaN stands for a view whose gradient was not taken.
QString shareText(double share);
void drawShareBar(QPainter &painter, const QRect &view, double share);

} // namespace blindspot
