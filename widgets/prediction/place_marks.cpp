#include "widgets/prediction/place_marks.h"

#include "jobs/options/settings.h"
#include "widgets/common/chips.h"
#include "widgets/common/colour_maps.h"
#include "widgets/common/labels.h"

namespace blindspot {
namespace {

constexpr QColor ChosenColour{0xFF, 0xE0, 0x40};

/// Light on a dark rim, to be seen on any picture.
void drawRimmed(QPainter &painter, const QList<QLineF> &lines, const QColor &colour, double width) {
    for (const QPen &pen : {QPen(QColor(0, 0, 0, 200), width + 2), QPen(colour, width)}) {
        painter.setPen(pen);
        painter.drawLines(lines);
    }
}

/// A label that would hide another is left out, unless it is that of the chosen object.
class MarkPainter {
public:
    MarkPainter(QPainter &painter, const QRectF &visible) : painter_(painter), visible_(visible) {
        painter.save();
        painter.setClipRect(visible, Qt::IntersectClip);
        painter.setRenderHint(QPainter::Antialiasing);
    }
    MarkPainter(const MarkPainter &) = delete;
    MarkPainter &operator=(const MarkPainter &) = delete;
    ~MarkPainter() { painter_.restore(); }

    void draw(const PlaceMark &mark, const QPolygonF &outline) {
        constexpr double LeastSide = 10; // A far pedestrian is a pixel or two.
        QRectF around = outline.boundingRect();
        const QPointF centre = around.center();
        const bool isSmall = std::max(around.width(), around.height()) < LeastSide;
        around.setSize(around.size().expandedTo({LeastSide, LeastSide}));
        around.moveCenter(centre);
        if (!around.intersects(visible_))
            return;
        if (mark.fill.isValid()) {
            painter_.setPen(QPen(Qt::white, 1));
            painter_.setBrush(mark.fill);
            painter_.drawPolygon(isSmall ? QPolygonF(around) : outline);
        } else {
            around.adjust(-3, -3, 3, 3);
            drawBrackets(around, mark.isChosen ? ChosenColour : QColor(Qt::white));
        }
        drawLabel(mark, around);
    }

private:
    void drawBrackets(const QRectF &area, const QColor &colour) {
        const double length = std::clamp(std::min(area.width(), area.height()) / 3, 5.0, 14.0);
        QList<QLineF> lines;
        for (const QPointF corner : {area.topLeft(), area.topRight(), area.bottomLeft(), area.bottomRight()}) {
            lines += {corner, corner + QPointF(std::copysign(length, area.center().x() - corner.x()), 0)};
            lines += {corner, corner + QPointF(0, std::copysign(length, area.center().y() - corner.y()))};
        }
        drawRimmed(painter_, lines, colour, 2);
    }

    void drawLabel(const PlaceMark &mark, const QRectF &area) {
        if (mark.label.isEmpty())
            return;
        const QFontMetrics metrics = painter_.fontMetrics();
        QRectF chip(0, 0, metrics.horizontalAdvance(mark.label) + 8, metrics.height());
        chip.moveTo(std::max(std::min(area.left(), visible_.right() - chip.width()), visible_.left()),
                    std::min(area.bottom() + 2, visible_.bottom() - chip.height()));
        if (!mark.isChosen && taken_.intersects(chip.toRect()))
            return;
        taken_ += chip.toRect();
        drawChip(painter_, chip);
        painter_.setPen(mark.isChosen ? ChosenColour : QColor(Qt::white));
        painter_.drawText(chip, Qt::AlignCenter, mark.label);
    }

    QPainter &painter_;
    QRectF visible_;
    QRegion taken_;
};

} // namespace

std::vector<PlaceMark> fallMarks(const FrameObjects &objects, const Run &run) {
    std::vector<PlaceMark> marks;
    if (run.trials.empty())
        return marks;
    const double least = run.trials.front().amount;
    for (const FrameObject &object : objects.all) {
        if (std::isnan(object.fellAt))
            continue;
        const double share =
            std::log(object.fellAt / least) / std::log(run.job.spec.atSearchLimit().attack.eps / least);
        QColor colour(coloursOf(ColourMap::Viridis).at(share > 0 ? 255 - qRound(std::min(share, 1.0) * 220) : 255));
        colour.setAlpha(215);
        marks.push_back({object.place, toQt(formatEps(object.fellAt, run.job.spec.attack.norm)), colour});
    }
    return marks;
}

void drawMarksInView(QPainter &painter, const std::vector<PlaceMark> &marks, size_t view,
                     const QTransform &imageToScreen, const QRectF &visible) {
    MarkPainter marker(painter, visible);
    for (const PlaceMark &mark : marks) {
        for (const auto &[own, area] : mark.place.sightings) {
            if (own == view)
                marker.draw(mark, imageToScreen.mapRect(QRectF(area[0], area[1], area[2], area[3])));
        }
    }
}

void drawMarksOnMap(QPainter &painter, const PlaceMarks &marks, const std::optional<MapGeometry> &geometry,
                    size_t index, const QRectF &map, const QRectF &visible) {
    const QTransform toScreen(map.width(), 0, 0, map.height(), map.left(), map.top());
    const auto screenPoint = [&](const MapGeometry &of, const Point3 &point) {
        const ImagePoint place = of.placeOf(point);
        return toScreen.map(QPointF(place.x, place.y));
    };
    MarkPainter marker(painter, visible & map);
    if (marks.ray && geometry) {
        constexpr double FarMetres = 300;
        const Ray &ray = *marks.ray;
        const std::optional<double> ground = geometry->groundAlong(ray);
        const QPointF end = screenPoint(*geometry, ray.at(std::min(ground.value_or(FarMetres), FarMetres)));
        drawRimmed(painter, {{screenPoint(*geometry, ray.origin), end}}, Qt::white, 1.2);
        painter.setBrush(Qt::white);
        painter.drawEllipse(end, 2.5, 2.5);
    }
    for (const PlaceMark &mark : marks.places) {
        const std::vector<double> &corners = mark.place.corners;
        const std::optional<Aim> &bounds = mark.place.bounds;
        QPolygonF outline;
        if (geometry && !corners.empty()) {
            for (const size_t corner : {0U, 1U, 3U, 2U})
                outline +=
                    screenPoint(*geometry, {corners[3 * corner], corners[3 * corner + 1], corners[3 * corner + 2]});
        } else if (bounds && std::cmp_equal(bounds->map, index)) {
            outline =
                toScreen.mapRect(QRectF(QPointF(bounds->left, bounds->top), QPointF(bounds->right, bounds->bottom)));
        }
        if (!outline.isEmpty())
            marker.draw(mark, outline);
    }
}

} // namespace blindspot
