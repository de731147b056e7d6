#pragma once

#include "jobs/objects/frame_objects.h"
#include "jobs/objects/map_geometry.h"

#include <QColor>
#include <QPainter>

// What is chosen or pointed at, drawn alike in the cameras and on the map.

namespace blindspot {

struct PlaceMark {
    Whereabouts place;
    QString label;
    QColor fill; ///< Without one, it is outlined and bracketed.
    bool isChosen = false;

    bool operator==(const PlaceMark &) const = default;
};

struct PlaceMarks {
    std::vector<PlaceMark> places;
    std::optional<Ray> ray; ///< Of the pixel under the pointer.

    bool operator==(const PlaceMarks &) const = default;
};

/// One for each object that a search has made fall, in the colour of the amount that it took and labelled with that.
std::vector<PlaceMark> fallMarks(const FrameObjects &objects, const Run &run);

void drawMarksInView(QPainter &painter, const std::vector<PlaceMark> &marks, size_t view,
                     const QTransform &imageToScreen, const QRectF &visible);
/// `map` is where the whole of the `index`-th map lies. Without a geometry only Whereabouts::bounds can be drawn.
void drawMarksOnMap(QPainter &painter, const PlaceMarks &marks, const std::optional<MapGeometry> &geometry,
                    size_t index, const QRectF &map, const QRectF &visible);

} // namespace blindspot
