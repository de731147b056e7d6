#include "widgets/selection/object_outlines.h"

#include "scene/geometry.h"
#include "widgets/common/chips.h"
#include "widgets/common/labels.h"

#include <opencv2/imgproc.hpp>

namespace blindspot {
namespace {

constexpr QColor BoxColour{0xFF, 0xD5, 0x4A};

/// Not the bounds of the corners: a box that passes the camera has some far outside, where the view sees none of it.
QPolygonF hullWithin(const QList<QLineF> &edges, const QRectF &image) {
    std::vector<cv::Point2f> ends;
    for (const QLineF &edge : edges) {
        for (const QPointF end : {edge.p1(), edge.p2()})
            ends.emplace_back(static_cast<float>(end.x()), static_cast<float>(end.y()));
    }
    if (ends.empty())
        return {};
    std::vector<cv::Point2f> corners;
    cv::convexHull(ends, corners);
    QPolygonF hull;
    for (const cv::Point2f &corner : corners)
        hull.append({corner.x, corner.y});
    return hull.intersected(QPolygonF(image));
}

} // namespace

ObjectOutlines::ObjectOutlines(const Frame &frame) {
    if (frame.calibration.empty())
        return;
    for (const SceneObject &object : frame.objects)
        categories_.append(toQt(object.category));
    for (size_t view = 0; view < frame.cameras.size(); ++view) {
        const Matrix4 projection = lidarToImage(frame.calibration, view);
        std::vector<Outline> &outlines = views_.emplace_back();
        const QRect image = images_.emplace_back(QPoint(), toQt(frame.sizeOf(view)));
        for (const SceneObject &object : frame.objects) {
            Outline &outline = outlines.emplace_back();
            for (const auto &[from, to] : visibleEdges(object, projection))
                outline.edges.append({from.x, from.y, to.x, to.y});
            outline.hull = hullWithin(outline.edges, image);
            outline.region = outline.hull.boundingRect().toAlignedRect() & image;
        }
    }
}

std::optional<size_t> ObjectOutlines::objectAt(size_t view, QPointF point) const {
    const auto area = [&](size_t object) { return region(view, object).width() * region(view, object).height(); };
    std::optional<size_t> smallest;
    for (size_t object = 0; view < views_.size() && object < views_[view].size(); ++object) {
        if (views_[view][object].hull.containsPoint(point, Qt::OddEvenFill) &&
            (!smallest || area(object) < area(*smallest)))
            smallest = object;
    }
    return smallest;
}

QRect ObjectOutlines::region(size_t view, size_t object) const { return views_.at(view).at(object).region; }

void ObjectOutlines::paint(QPainter &painter, size_t view, const QTransform &toScreen,
                           std::optional<size_t> pointed) const {
    if (view >= views_.size())
        return;
    const auto drawEdges = [&](const Outline &outline, const QPen &pen) {
        painter.setPen(pen);
        for (const QLineF &edge : outline.region.isEmpty() ? QList<QLineF>() : outline.edges)
            painter.drawLine(toScreen.map(edge));
    };
    painter.save();
    painter.setClipRect(toScreen.mapRect(QRectF(images_.at(view))));
    for (const Outline &outline : views_[view])
        drawEdges(outline, QPen(BoxColour, 0.8));
    if (pointed && !region(view, *pointed).isEmpty()) {
        const QRectF place = toScreen.mapRect(QRectF(region(view, *pointed)));
        painter.fillRect(place, QColor(255, 255, 255, 50));
        drawEdges(views_[view][*pointed], QPen(Qt::white, 2));
        painter.setClipping(false);
        drawCaption(painter, place, categories_.at(static_cast<qsizetype>(*pointed)));
    }
    painter.restore();
}

} // namespace blindspot
