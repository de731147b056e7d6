#pragma once

#include "core/array.h"

#include <QPolygonF>

namespace blindspot {

/// A view's selection while it is being drawn: 1 for each selected pixel, row by row.
struct Canvas {
    QSize size;
    std::vector<uint8_t> pixels;
};

/// One step in the making of a view's selection. Coordinates are image pixels, and a pixel is covered if its centre is.
struct Piece {
    enum class Kind : uint8_t { Whole, Rectangle, Polygon, Stroke, Bitmap, Inversion };

    Kind kind = Kind::Whole;
    QPolygonF points; ///< For a rectangle or a bitmap, the top left and the bottom right corner.
    bool erases = false;
    double diameter = 0;   ///< Of a stroke.
    Array<uint8_t> bitmap; ///< [rows, columns], stretched between the corners.

    static Piece rectangle(const QRectF &place, bool erases = false);
    /// The pixels of a whole view's `mask` that are not zero.
    static Piece ofMask(const Array<uint8_t> &mask);

    bool operator==(const Piece &) const = default;
    bool hasPlace() const { return !points.isEmpty(); }
    QRectF bounds() const;
    bool contains(QPointF point) const;
    /// Moved and stretched so that these are its bounds.
    Piece fittedTo(const QRectF &place) const;
    void paint(Canvas &canvas) const;
};

/// Later ones go over earlier ones.
using Pieces = QList<Piece>;

} // namespace blindspot
