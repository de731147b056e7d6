#include "widgets/prediction/ground_overlay.h"

#include "jobs/objects/map_geometry.h"
#include "widgets/prediction/class_maps.h"

#include <QHash>
#include <QTransform>

namespace blindspot {

Prediction headOnGround(const Prediction &prediction, const Card &card) {
    for (const OutputCard &head : card.heads()) {
        if (Prediction own = prediction.ofHead(head.name); !head.isDetector() && MapGeometry::of(head, own, {}))
            return own;
    }
    return {};
}

QImage groundImage(const Prediction &prediction, const Card &card, const Calibration &calibration, size_t view,
                   QSize image) {
    constexpr int LongestSide = 400;
    const OutputCard &head = card.head(prediction.head);
    const std::optional<MapGeometry> map = MapGeometry::of(head, prediction, calibration);
    if (!map || calibration.empty() || prediction.classes.empty())
        return {};
    const bool isVolume = drawingOf(prediction, card) == Drawing::Voxels;
    const int empty = isVolume ? emptyClassOf(prediction, head) : head.emptyClass;
    const Array<int32_t> cells = flatMap(prediction, 0, {.emptyClass = empty});
    const auto rows = static_cast<double>(cells.shape()[0]);
    const auto columns = static_cast<double>(cells.shape()[1]);

    // The ground is a plane, so one homography takes cells to pixels times their depths.
    const Matrix4 toImage = lidarToImage(calibration, view);
    const Point3 origin = applied(toImage, map->pointAt({}));
    const Point3 right = applied(toImage, map->pointAt({1 / columns, 0}));
    const Point3 down = applied(toImage, map->pointAt({0, 1 / rows}));
    const QTransform back =
        QTransform(right[0] - origin[0], right[1] - origin[1], right[2] - origin[2], down[0] - origin[0],
                   down[1] - origin[1], down[2] - origin[2], origin[0], origin[1], origin[2])
            .inverted();

    QImage ground(image.scaled(image.boundedTo({LongestSide, LongestSide}), Qt::KeepAspectRatio).expandedTo({1, 1}),
                  QImage::Format_ARGB32_Premultiplied);
    ground.fill(Qt::transparent);
    QHash<int, QRgb> colours;
    for (int row = 0; row < ground.height(); ++row) {
        auto *pixels = reinterpret_cast<QRgb *>(ground.scanLine(row));
        const double y = (row + 0.5) * image.height() / ground.height();
        for (int column = 0; column < ground.width(); ++column) {
            const double x = (column + 0.5) * image.width() / ground.width();
            const double nearness = back.m13() * x + back.m23() * y + back.m33();
            const double across = (back.m11() * x + back.m21() * y + back.m31()) / nearness;
            const double along = (back.m12() * x + back.m22() * y + back.m32()) / nearness;
            const bool isOnMap = nearness > 0 && across >= 0 && across < columns && along >= 0 && along < rows;
            if (!isOnMap)
                continue;
            const int32_t label =
                cells.data()[static_cast<int64_t>(along) * cells.shape()[1] + static_cast<int64_t>(across)];
            QRgb &colour = colours[label];
            colour = colour != 0 || label == empty || label == NoClass ? colour : classColour(head, label).rgb();
            pixels[column] = colour;
        }
    }
    return ground;
}

} // namespace blindspot
