#include "widgets/common/chips.h"

namespace blindspot {

void drawChip(QPainter &painter, const QRectF &place) {
    painter.setPen(Qt::NoPen);
    painter.setBrush(QColor(0, 0, 0, 170));
    painter.drawRoundedRect(place, 3, 3);
}

void drawCaption(QPainter &painter, const QRectF &place, const QString &text) {
    QRectF chip(0, 0, painter.fontMetrics().horizontalAdvance(text) + 10, painter.fontMetrics().height() + 2);
    chip.moveTo(std::max(std::min(place.left(), painter.window().width() - chip.width()), 0.0),
                std::max(place.top() - chip.height() - 2, 0.0));
    drawChip(painter, chip);
    painter.setPen(Qt::white);
    painter.drawText(chip, Qt::AlignCenter, text);
}

void drawFocusFrame(QPainter &painter, const QRectF &picture) {
    painter.setBrush(Qt::NoBrush);
    painter.setPen(QPen(Qt::white, 1, Qt::DashLine));
    painter.drawRect(picture.adjusted(2.5, 2.5, -2.5, -2.5));
}

void drawNoPictureText(QPainter &painter, const QRectF &place, Qt::Alignment vertical, const QString &text) {
    painter.setPen(QColor(205, 209, 215));
    painter.drawText(place.adjusted(8, 4, -8, -4), static_cast<int>(vertical | Qt::AlignHCenter) | Qt::TextWordWrap,
                     text);
}

} // namespace blindspot
