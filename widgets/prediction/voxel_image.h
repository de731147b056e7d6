#pragma once

#include "core/card.h"
#include "protocol/scores.h"

#include <QImage>

namespace blindspot {

/// From where a volume is seen, in degrees. With no turn the car faces away, and a tilt of 90 looks straight down.
struct Orbit {
    double turn = 25;
    double tilt = 35;

    bool operator==(const Orbit &) const = default;
};

/// The voxels of a volume that can be seen from outside, to be drawn as cubes from any side.
class VoxelSurface {
public:
    VoxelSurface() = default;
    /// With `before`, the voxels that differ from it have the colour of the class that they lost, or else gained, and
    /// the others are dim.
    VoxelSurface(const Prediction &prediction, size_t map, const OutputCard &card, int emptyClass,
                 const Prediction *before);

    /// `place` is where the map would lie in the image, seen from above.
    QImage image(const Orbit &orbit, const QRectF &place, QSize size) const;

private:
    struct Voxel {
        float right;
        float back;
        float up;
        QRgb colour;
    };

    std::vector<Voxel> voxels_; ///< From the middle of the floor, in cells.
    double columns_ = 1;
    double height_ = 1; ///< Of a voxel, over its width.
};

} // namespace blindspot
