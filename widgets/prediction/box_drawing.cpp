#include "widgets/prediction/box_drawing.h"

#include "scene/geometry.h"

#include <numeric>
#include <ranges>

namespace blindspot {
namespace {

constexpr size_t Crowd = 120;

/// The parts within `area`. A box that passes the camera has edges millions of pixels long, too long to dash.
QList<QLineF> linesWithin(const QList<QLineF> &lines, const QRectF &area) {
    QList<QLineF> parts;
    for (const QLineF &line : lines) {
        double from = 0;
        double to = std::isfinite(line.dx() + line.dy()) ? 1 : -1;
        for (const auto &[outwards, room] :
             {std::pair(-line.dx(), line.x1() - area.left()), std::pair(line.dx(), area.right() - line.x1()),
              std::pair(-line.dy(), line.y1() - area.top()), std::pair(line.dy(), area.bottom() - line.y1())}) {
            if (outwards < 0)
                from = std::max(from, room / outwards);
            else if (outwards > 0 || room < 0)
                to = std::min(to, outwards > 0 ? room / outwards : -1);
        }
        if (from <= to)
            parts += {line.pointAt(from), line.pointAt(to)};
    }
    return parts;
}

QPolygonF footprintOf(const Box3d &box) {
    QPolygonF corners;
    for (const auto &[x, y] : box.footprint())
        corners += QPointF(x, y);
    return corners;
}

QPointF groundPointOf(const Box3d &box) { return {box.centre[0], box.centre[1]}; }

QList<QLineF> sidesOf(const QPolygonF &corners) {
    QList<QLineF> sides;
    for (qsizetype corner = 0; corner < corners.size(); ++corner)
        sides += {corners[corner], corners[(corner + 1) % corners.size()]};
    return sides;
}

/// None if it is too short to have a direction.
QList<QLineF> arrowAlong(const QLineF &shaft) {
    constexpr double Barb = 3.5;
    if (std::isnan(shaft.length()) || shaft.length() < Barb)
        return {};
    return {shaft, QLineF::fromPolar(Barb, shaft.angle() + 150).translated(shaft.p2()),
            QLineF::fromPolar(Barb, shaft.angle() - 150).translated(shaft.p2())};
}

} // namespace

QTransform gridToMap(const GridCard &grid, const QRectF &map) {
    const std::array<GridAxis, 3> axes = grid.facingUp();
    const auto placeOf = [&](std::array<double, 3> point) {
        return QPointF(map.left() + map.width() * grid.shareAlong(axes[1], point.at(axes[1].index)),
                       map.top() + map.height() * grid.shareAlong(axes[0], point.at(axes[0].index)));
    };
    const QPointF origin = placeOf({});
    const QPointF alongX = placeOf({1, 0, 0}) - origin;
    const QPointF alongY = placeOf({0, 1, 0}) - origin;
    return {alongX.x(), alongX.y(), alongY.x(), alongY.y(), origin.x(), origin.y()};
}

BoxDrawing BoxDrawing::fromAbove(BoxMarks marks, const QRectF &map, const QRectF &visible) {
    constexpr double LeastPixels = 3;
    const QTransform toMap = gridToMap(marks.head.boxGrid(), map);
    const double leastMetres = LeastPixels / std::sqrt(std::abs(toMap.determinant()));
    BoxDrawing drawing(std::move(marks), map & visible);
    for (size_t index = 0; const BoxMark &mark : drawing.marks_.all) {
        Box3d box = mark.box;
        for (double &side : box.size) // A pedestrian is smaller than a pixel.
            side = std::max(side, leastMetres);
        const QPolygonF corners = toMap.map(footprintOf(box));
        const QPointF centre = toMap.map(groundPointOf(box));
        const QPointF inASecond = toMap.map(groundPointOf(box) + QPointF(box.velocity[0], box.velocity[1]));
        Outline outline{.mark = index++,
                        .edges = sidesOf(corners),
                        .thinLines = arrowAlong({centre, inASecond}),
                        .fill = mark.isTrue() ? corners : QPolygonF(),
                        .sign = centre};
        outline.thinLines += {centre, outline.edges.last().center()};
        if (mark.role == BoxMark::Role::Moved) {
            const QPointF before = toMap.map(groundPointOf(mark.before.value_or(mark.box)));
            outline.sign = before;
            outline.thinLines += {before, centre};
        }
        drawing.add(outline);
    }
    return drawing;
}

BoxDrawing BoxDrawing::inView(BoxMarks marks, const Calibration &calibration, size_t view,
                              const QTransform &imageToScreen, const QRectF &visible) {
    BoxDrawing drawing(std::move(marks), visible);
    if (calibration.empty() || drawing.marks_.all.empty())
        return drawing;
    const Matrix4 toImage = frameToImage(drawing.marks_.head.boxGrid().frame, calibration, view);
    const auto onScreen = [&](const ImageLine &line) {
        return imageToScreen.map(QLineF(line[0].x, line[0].y, line[1].x, line[1].y));
    };
    for (size_t index = 0; const BoxMark &mark : drawing.marks_.all) {
        Outline outline{.mark = index++};
        const std::vector<ImageLine> edges = visibleEdges({.corners = mark.box.corners()}, toImage);
        outline.edges.reserve(std::ssize(edges));
        for (const ImageLine &edge : edges)
            outline.edges += onScreen(edge);
        const Box3d origin = mark.role == BoxMark::Role::Moved ? mark.before.value_or(mark.box) : mark.box;
        if (const std::optional<ImageLine> point = visibleLine(origin.centre, origin.centre, toImage))
            outline.sign = onScreen(*point).p1();
        if (const auto way = visibleLine(origin.centre, mark.box.centre, toImage);
            way && mark.role == BoxMark::Role::Moved)
            outline.thinLines += onScreen(*way);
        drawing.add(outline);
    }
    return drawing;
}

void BoxDrawing::add(Outline outline) {
    outline.edges = linesWithin(outline.edges, visible_);
    outline.thinLines = linesWithin(outline.thinLines, visible_);
    if (outline.sign && !visible_.contains(*outline.sign))
        outline.sign.reset();
    QPolygonF ends;
    for (const QLineF &edge : outline.edges)
        ends << edge.p1() << edge.p2();
    if (ends.isEmpty() && outline.sign)
        ends << *outline.sign;
    outline.bounds = ends.boundingRect();
    if (!ends.isEmpty())
        outlines_.push_back(std::move(outline));
}

void BoxDrawing::paint(QPainter &painter) const {
    painter.save();
    painter.setClipRect(visible_, Qt::IntersectClip);
    painter.setRenderHint(QPainter::Antialiasing);
    // Lines of one pixel hide less of a crowd, and are drawn several times faster.
    const double widest = marks_.all.size() > Crowd ? 1 / painter.deviceTransform().m11() : HUGE_VAL;
    for (const Outline &outline : outlines_) {
        const BoxMark &mark = marks_.all[outline.mark];
        const BoxStyle style = styleOf(mark.role);
        QColor faint = style.colour;
        faint.setAlpha(100);
        painter.setPen(Qt::NoPen);
        painter.setBrush(faint);
        painter.drawPolygon(outline.fill);
        painter.setPen(QPen(style.colour, std::min<double>(style.width, widest), style.line, Qt::FlatCap));
        // A box that is smaller than its cross or plus would only blur that.
        if (style.sign <= Legend::Mark::Ring || std::max(outline.bounds.width(), outline.bounds.height()) > 6)
            painter.drawLines(outline.edges);
        painter.setPen(QPen(mark.isTrue() ? faint : style.colour, std::min(1.0, widest)));
        painter.drawLines(outline.thinLines);
        if (outline.sign)
            drawSign(painter, *outline.sign, style.sign, style.colour, std::min<double>(style.width, widest));
    }
    paintLabels(painter);
    painter.restore();
}

/// A true box has its label below it and the others above, so that a right prediction leaves room for both.
void BoxDrawing::paintLabels(QPainter &painter) const {
    QFont small = painter.font();
    small.setPointSizeF(small.pointSizeF() * 0.85);
    painter.setFont(small);
    const QFontMetricsF metrics(small, painter.device());
    std::vector<QRectF> taken; // No label hides the middle of a box, or its sign.
    taken.reserve(2 * outlines_.size());
    for (const Outline &outline : outlines_)
        taken.emplace_back(outline.sign.value_or(outline.bounds.center()) - QPointF(3, 3), QSizeF(6, 6));
    const auto widthOf = [&](const QString &label) { // Without shaping, since most labels find no room.
        return std::accumulate(label.begin(), label.end(), 4.0,
                               [&](double sum, QChar letter) { return sum + metrics.horizontalAdvance(letter); });
    };
    for (const Outline &outline : outlines_ | std::views::reverse) {
        const BoxMark &mark = marks_.all[outline.mark];
        const QRectF &box = outline.bounds;
        for (const QString &label : mark.labels()) {
            QRectF tag(0, 0, widthOf(label), metrics.height());
            tag.moveTo(std::min(box.left(), visible_.right() - tag.width()),
                       mark.isTrue() ? std::min(box.bottom() + 1, visible_.bottom() - tag.height())
                                     : std::max(box.top() - tag.height() - 1, visible_.top()));
            if (tag.width() > 2 * std::max(box.width(), box.height()) ||
                std::ranges::any_of(taken, [&](const QRectF &other) { return other.intersects(tag); }))
                continue;
            taken.push_back(tag);
            painter.fillRect(tag, QColor(0, 0, 0, 160));
            painter.setPen(styleOf(mark.role).colour.lighter(120));
            painter.drawText(tag, Qt::AlignCenter, label);
            break;
        }
    }
}

QString BoxDrawing::textAt(QPointF point) const {
    constexpr size_t MostLines = 6;
    constexpr QMarginsF Reach(3, 3, 3, 3);
    std::vector<const Outline *> pointed;
    for (const Outline &outline : outlines_) {
        if ((outline.bounds + Reach).contains(point))
            pointed.push_back(&outline);
    }
    std::ranges::stable_sort(pointed, {}, [](const Outline *of) { return of->bounds.width() * of->bounds.height(); });
    QStringList lines;
    for (const Outline *outline : pointed | std::views::take(MostLines))
        lines += marks_.textOf(marks_.all[outline->mark]);
    return lines.join('\n');
}

} // namespace blindspot
