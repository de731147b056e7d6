#include "widgets/selection/piece.h"

#include <QLineF>

#include <algorithm>
#include <cmath>

namespace blindspot {
namespace {

/// The first pixel whose centre is at or after `edge`, within the image.
int firstFrom(double edge, int length) {
    return static_cast<int>(std::clamp(std::ceil(edge - 0.5), 0.0, 1.0 * length));
}

void fillSpan(Canvas &canvas, int row, double left, double right, uint8_t value) {
    const auto start = canvas.pixels.begin() + int64_t{row} * canvas.size.width();
    std::fill(start + firstFrom(left, canvas.size.width()), start + firstFrom(right, canvas.size.width()), value);
}

void fillPolygon(Canvas &canvas, const QPolygonF &corners, uint8_t value) {
    const QRectF bounds = corners.boundingRect();
    const int end = firstFrom(bounds.bottom(), canvas.size.height());
    std::vector<double> crossings;
    for (int row = firstFrom(bounds.top(), canvas.size.height()); row < end; ++row) {
        const double y = row + 0.5;
        crossings.clear();
        for (QPointF from = corners.last(); const QPointF to : corners) {
            if ((from.y() <= y) != (to.y() <= y))
                crossings.push_back(from.x() + (to.x() - from.x()) * (y - from.y()) / (to.y() - from.y()));
            from = to;
        }
        std::ranges::sort(crossings);
        for (size_t index = 1; index < crossings.size(); index += 2)
            fillSpan(canvas, row, crossings[index - 1], crossings[index], value);
    }
}

void fillDisc(Canvas &canvas, QPointF centre, double radius, uint8_t value) {
    const int end = firstFrom(centre.y() + radius, canvas.size.height());
    for (int row = firstFrom(centre.y() - radius, canvas.size.height()); row < end; ++row) {
        const double half = std::sqrt(std::max(radius * radius - std::pow(row + 0.5 - centre.y(), 2), 0.0));
        fillSpan(canvas, row, centre.x() - half, centre.x() + half, value);
    }
}

void fillStroke(Canvas &canvas, const QPolygonF &points, double radius, uint8_t value) {
    for (QPointF from = points.first(); const QPointF to : points) {
        fillDisc(canvas, to, radius, value);
        if (from != to) {
            const QLineF normal = QLineF(from, to).normalVector().unitVector();
            const QPointF aside = QPointF(normal.dx(), normal.dy()) * radius;
            fillPolygon(canvas, {from + aside, to + aside, to - aside, from - aside}, value);
        }
        from = to;
    }
}

void fillBitmap(Canvas &canvas, const Array<uint8_t> &bitmap, const QRectF &place) {
    const auto sourceOf = [](int pixel, double start, double length, int64_t cells) {
        return std::min(static_cast<int64_t>((pixel + 0.5 - start) / length * static_cast<double>(cells)), cells - 1);
    };
    const int left = firstFrom(place.left(), canvas.size.width());
    std::vector<int64_t> columns;
    for (int x = left; x < firstFrom(place.right(), canvas.size.width()); ++x)
        columns.push_back(sourceOf(x, place.left(), place.width(), bitmap.shape()[1]));
    const int end = firstFrom(place.bottom(), canvas.size.height());
    for (int y = firstFrom(place.top(), canvas.size.height()); y < end; ++y) {
        const uint8_t *source =
            bitmap.data() + sourceOf(y, place.top(), place.height(), bitmap.shape()[0]) * bitmap.shape()[1];
        uint8_t *target = canvas.pixels.data() + int64_t{y} * canvas.size.width() + left;
        for (size_t index = 0; index < columns.size(); ++index)
            target[index] |= source[columns[index]];
    }
}

double distanceToSegment(QPointF point, QPointF from, QPointF to) {
    const QPointF along = to - from;
    const double share =
        along.isNull() ? 0 : QPointF::dotProduct(point - from, along) / QPointF::dotProduct(along, along);
    return QLineF(point, from + along * std::clamp(share, 0.0, 1.0)).length();
}

} // namespace

Piece Piece::rectangle(const QRectF &place, bool erases) {
    return {Kind::Rectangle, {place.topLeft(), place.bottomRight()}, erases};
}

Piece Piece::ofMask(const Array<uint8_t> &mask) {
    const int64_t width = mask.shape()[1];
    QRect used;
    for (int row = 0; row < mask.shape()[0]; ++row) {
        const auto line = mask.elements().subspan(static_cast<size_t>(row * width), static_cast<size_t>(width));
        const auto first = std::ranges::find(line, 1);
        if (first != line.end())
            used |= QRect(
                QPoint(static_cast<int>(first - line.begin()), row),
                QPoint(static_cast<int>(line.rend() - std::ranges::find(line.rbegin(), line.rend(), 1)) - 1, row));
    }
    Piece piece = rectangle(used);
    if (used.isEmpty())
        return piece;
    std::vector<uint8_t> cropped;
    for (int row = used.top(); row <= used.bottom(); ++row) {
        const uint8_t *first = mask.data() + row * width + used.left();
        cropped.insert(cropped.end(), first, first + used.width());
    }
    piece.kind = Kind::Bitmap;
    piece.bitmap = {{used.height(), used.width()}, std::move(cropped)};
    return piece;
}

QRectF Piece::bounds() const { return points.boundingRect() + QMarginsF(1, 1, 1, 1) * (diameter / 2); }

bool Piece::contains(QPointF point) const {
    if (kind == Kind::Polygon)
        return points.containsPoint(point, Qt::OddEvenFill);
    if (kind != Kind::Stroke)
        return hasPlace() && bounds().contains(point);
    for (QPointF from = points.first(); const QPointF to : points) {
        if (distanceToSegment(point, std::exchange(from, to), to) <= diameter / 2)
            return true;
    }
    return false;
}

Piece Piece::fittedTo(const QRectF &place) const {
    Piece fitted = *this;
    fitted.diameter = std::min({diameter, place.width(), place.height()});
    const QRectF from = points.boundingRect();
    const QRectF to = place - QMarginsF(1, 1, 1, 1) * (fitted.diameter / 2);
    const auto stretched = [](double offset, double before, double after) {
        return before > 0 ? offset * (after / before) : after / 2;
    };
    for (QPointF &point : fitted.points)
        point = {to.left() + stretched(point.x() - from.left(), from.width(), to.width()),
                 to.top() + stretched(point.y() - from.top(), from.height(), to.height())};
    return fitted;
}

void Piece::paint(Canvas &canvas) const {
    const uint8_t value = erases ? 0 : 1;
    switch (kind) {
    case Kind::Whole:
        std::ranges::fill(canvas.pixels, value);
        break;
    case Kind::Inversion:
        for (uint8_t &pixel : canvas.pixels)
            pixel ^= 1U;
        break;
    case Kind::Rectangle:
        fillPolygon(canvas, bounds(), value);
        break;
    case Kind::Polygon:
        fillPolygon(canvas, points, value);
        break;
    case Kind::Stroke:
        fillStroke(canvas, points, diameter / 2, value);
        break;
    case Kind::Bitmap:
        fillBitmap(canvas, bitmap, bounds());
        break;
    }
}

} // namespace blindspot
