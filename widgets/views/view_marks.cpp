#include "widgets/views/view_marks.h"

#include "jobs/wording/run_text.h"
#include "widgets/common/chips.h"
#include "widgets/common/labels.h"
#include "widgets/common/theme.h"

#include <QCoreApplication>

#include <cmath>

namespace blindspot {
namespace {

constexpr int Margin = 4;

/// `alignment` says in which bottom corner. Returns the chip's place.
QRectF drawCornerText(QPainter &painter, const QRect &view, Qt::Alignment alignment, const QString &text,
                      int extraWidth = 0) {
    QRectF chip(0, 0, painter.fontMetrics().horizontalAdvance(text) + 10 + extraWidth,
                painter.fontMetrics().height() + 2);
    chip.moveBottom(view.height() - Margin);
    chip.moveLeft(alignment.testFlag(Qt::AlignLeft) ? Margin : view.width() - Margin - chip.width());
    drawChip(painter, chip);
    painter.setPen(Qt::white);
    painter.drawText(chip.adjusted(5, 0, -5, 0), Qt::AlignRight | Qt::AlignVCenter, text);
    return chip;
}

} // namespace

void drawPixelGrid(QPainter &painter, const QTransform &imageToView, const QRect &view) {
    const double pitch = imageToView.m11();
    if (pitch < 12)
        return;
    const QColor line(0, 0, 0, 45);
    for (int column = 0; column * pitch <= view.width() + pitch; ++column)
        painter.fillRect(qRound(std::fmod(imageToView.dx(), pitch) + column * pitch), 0, 1, view.height(), line);
    for (int row = 0; row * pitch <= view.height() + pitch; ++row)
        painter.fillRect(0, qRound(std::fmod(imageToView.dy(), pitch) + row * pitch), view.width(), 1, line);
}

void drawReach(QPainter &painter, const QTransform &imageToView, const QList<QRect> &reach) {
    painter.setBrush(Qt::NoBrush);
    for (const QPen &pen : {QPen(Qt::black, 4), QPen(colours::Selection, 2, Qt::DashLine)}) {
        painter.setPen(pen);
        for (const QRect &part : reach)
            painter.drawRect(imageToView.mapRect(QRectF(part)));
    }
}

void drawPatchPlace(QPainter &painter, const QTransform &imageToView, const PatchSighting &patch) {
    constexpr int Squares = 4;
    const auto [xu, xv, x, yu, yv, y, du, dv, d] = patch.toImage;
    painter.save();
    painter.setClipRect(
        imageToView.mapRect(QRectF(patch.bounds.x, patch.bounds.y, patch.bounds.width, patch.bounds.height)));
    painter.setTransform(QTransform(xu, yu, du, xv, yv, dv, x, y, d) * imageToView);
    painter.scale(1.0 / Squares, 1.0 / Squares);
    for (int square = 0; square < Squares * Squares; ++square) {
        const auto [row, column] = std::div(square, Squares);
        painter.fillRect(QRectF(column, row, 1, 1), (row + column) % 2 == 0 ? colours::Attack : QColor(Qt::white));
    }
    painter.restore();
}

void drawWipe(QPainter &painter, const QRect &view, double x, const QString &leftLabel, const QString &rightLabel) {
    painter.fillRect(QRectF(x - 1, 0, 2, view.height()), Qt::white);
    painter.setPen(QColor(0, 0, 0, 150));
    painter.setBrush(Qt::white);
    painter.drawRoundedRect(QRectF(x - 4, view.height() / 2.0 - 12, 8, 24), 4, 4);
    drawCornerText(painter, view, Qt::AlignLeft, leftLabel);
    drawCornerText(painter, view, Qt::AlignRight, rightLabel);
}

QString shareText(double share) {
    return std::isnan(share)
               ? QCoreApplication::translate("CameraView", "No gradient taken")
               : QCoreApplication::translate("CameraView", "%1 of gradient").arg(toQt(formatPercent(share)));
}

void drawShareBar(QPainter &painter, const QRect &view, double share) {
    const int length = std::min(view.width() / 4, 120);
    const QRectF chip =
        drawCornerText(painter, view, Qt::AlignLeft, shareText(share), std::isnan(share) ? 0 : length + 6);
    if (std::isnan(share))
        return;
    const QRectF bar(chip.left() + 5, chip.center().y() - 3, length, 6);
    painter.fillRect(bar, QColor(255, 255, 255, 60));
    painter.fillRect(QRectF(bar.topLeft(), QSizeF(length * share, bar.height())), QColor(0xFB, 0xB0, 0x3B));
}

} // namespace blindspot
