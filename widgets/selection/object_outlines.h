#pragma once

#include "core/frame.h"

#include <QLineF>
#include <QPolygonF>

#include <optional>

class QPainter;
class QTransform;

namespace blindspot {

/// Where the views see the data set's boxes, in image pixels. An object is known by its place among the frame's.
class ObjectOutlines {
public:
    ObjectOutlines() = default;
    explicit ObjectOutlines(const Frame &frame);

    /// The smallest that covers the point, so that one behind another can be reached.
    std::optional<size_t> objectAt(size_t view, QPointF point) const;
    /// The part of the image that holds the object. Empty if the view does not see it.
    QRect region(size_t view, size_t object) const;

    /// All boxes, and one of them boldly, with its category and its region.
    void paint(QPainter &painter, size_t view, const QTransform &toScreen, std::optional<size_t> pointed) const;

private:
    struct Outline {
        QList<QLineF> edges;
        QPolygonF hull; ///< Within the image.
        QRect region;
    };

    QStringList categories_;
    std::vector<std::vector<Outline>> views_;
    std::vector<QRect> images_;
};

} // namespace blindspot
