#include "jobs/objects/map_geometry.h"

namespace blindspot {

std::optional<MapGeometry> MapGeometry::of(const OutputCard &head, const Prediction &prediction,
                                           const Calibration &calibration) {
    if (head.isBoxes3d())
        return MapGeometry(head.boxGrid(), calibration);
    const Shape &shape = prediction.classes.shape();
    if (!head.isBirdsEye() || shape.size() < 3)
        return {};
    if (head.grid || head.isPoints())
        return MapGeometry(head.pointGrid(), calibration);
    const double ahead = head.metresPerCell * static_cast<double>(shape[1] * prediction.cellStride) / 2;
    const double aside = head.metresPerCell * static_cast<double>(shape[2] * prediction.cellStride) / 2;
    if (ahead <= 0)
        return {};
    return MapGeometry({"ego", "xy", {-ahead, -aside, -1, ahead, aside, 1}}, calibration);
}

MapGeometry::MapGeometry(GridCard grid, const Calibration &calibration)
    : grid_(std::move(grid)), axes_(grid_.facingUp()), toGrid_(lidarToFrame(grid_.frame, calibration)),
      fromGrid_(inverted(toGrid_)),
      ground_(applied(toGrid_, applied(inverted(lidarToFrame("ego", calibration)), {})).at(axes_[2].index)) {}

ImagePoint MapGeometry::placeOf(const Point3 &point) const {
    const Point3 own = applied(toGrid_, point);
    return {grid_.shareAlong(axes_[1], own.at(axes_[1].index)), grid_.shareAlong(axes_[0], own.at(axes_[0].index))};
}

Point3 MapGeometry::pointAt(ImagePoint place, double metres) const {
    Point3 own{};
    for (const auto &[axis, share] : {std::pair(axes_[0], place.y), std::pair(axes_[1], place.x)})
        own.at(axis.index) =
            grid_.range.at(axis.index) + (axis.isReversed ? 1 - share : share) * grid_.span(axis.index);
    own.at(axes_[2].index) = ground_ + (axes_[2].isReversed ? -metres : metres);
    return applied(fromGrid_, own);
}

std::vector<double> MapGeometry::cornersOver(ImagePoint topLeft, ImagePoint bottomRight, double metres) const {
    std::vector<double> corners;
    for (unsigned corner = 0; corner < 8; ++corner) {
        const Point3 point =
            pointAt({(corner & 1U) != 0 ? bottomRight.x : topLeft.x, (corner & 2U) != 0 ? bottomRight.y : topLeft.y},
                    (corner & 4U) != 0 ? metres : 0);
        corners.insert(corners.end(), point.begin(), point.end());
    }
    return corners;
}

double MapGeometry::heightOf(const Point3 &point) const {
    return (applied(toGrid_, point).at(axes_[2].index) - ground_) * (axes_[2].isReversed ? -1 : 1);
}

std::optional<double> MapGeometry::groundAlong(const Ray &ray) const {
    const double height = heightOf(ray.origin);
    const double drop = height - heightOf(ray.at(1));
    return drop > 0 && height > 0 ? std::optional(height / drop) : std::nullopt;
}

} // namespace blindspot
