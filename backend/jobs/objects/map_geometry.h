#pragma once

#include "core/card.h"
#include "protocol/scores.h"
#include "scene/geometry.h"

namespace blindspot {

/// Where a head's picture from above lies in the lidar's frame. Places on it are shares of its width and height.
class MapGeometry {
public:
    /// Nothing for a picture that is not from above, or whose card gives it no scale.
    static std::optional<MapGeometry> of(const OutputCard &head, const Prediction &prediction,
                                         const Calibration &calibration);

    ImagePoint placeOf(const Point3 &point) const;
    /// The point on the ground there, or `metres` above it.
    Point3 pointAt(ImagePoint place, double metres = 0) const;
    /// The eight corners of what stands on that rectangle of the map, in SceneObject's order.
    std::vector<double> cornersOver(ImagePoint topLeft, ImagePoint bottomRight, double metres) const;
    /// How far along a ray, in its own lengths, the ground is. Nothing if it does not point down.
    std::optional<double> groundAlong(const Ray &ray) const;

private:
    MapGeometry(GridCard grid, const Calibration &calibration);
    double heightOf(const Point3 &point) const;

    GridCard grid_;
    std::array<GridAxis, 3> axes_;
    Matrix4 toGrid_;
    Matrix4 fromGrid_;
    double ground_; ///< Its coordinate in the grid's frame, which is that of the car's origin.
};

} // namespace blindspot
