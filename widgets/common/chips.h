#pragma once

#include <QPainter>

namespace blindspot {

/// A dark ground for text over an image.
void drawChip(QPainter &painter, const QRectF &place);
/// Above a place, or as near to that as the view allows.
void drawCaption(QPainter &painter, const QRectF &place, const QString &text);

} // namespace blindspot
