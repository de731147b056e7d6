#pragma once

#include <QPainter>

namespace blindspot {

/// A dark ground for text over an image.
void drawChip(QPainter &painter, const QRectF &place);
/// Above a place, or as near to that as the view allows.
void drawCaption(QPainter &painter, const QRectF &place, const QString &text);

/// Within a picture that has the keyboard.
void drawFocusFrame(QPainter &painter, const QRectF &picture);

/// What takes the place of pixels that are not there, and the text over it that says why.
constexpr QColor NoPictureGround{44, 48, 56};
void drawNoPictureText(QPainter &painter, const QRectF &place, Qt::Alignment vertical, const QString &text);

} // namespace blindspot
