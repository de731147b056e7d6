#pragma once

#include "core/selection.h"

namespace blindspot {

/// The name of a patch's texture among a result's arrays: [3, rows, columns], in whole 8-bit levels from 0 to 1.
constexpr const char *TextureName = "texture";

constexpr int MostTexels = 2048; ///< Across.

/// A rectangle in one frame's lidar coordinates, in metres.
struct PatchPlane {
    int frame = 0;
    std::array<double, 3> centre{};
    std::array<double, 3> right{}; ///< These two are its whole edges, as one sees them from its front.
    std::array<double, 3> down{};
};

/// A texture that replaces what is behind it.
struct PatchSpec {
    enum class Place : uint8_t { Image, Boxes, Plane };

    Place place = Place::Image;
    Region region;               ///< In the image.
    std::string category;        ///< On boxes: a word of the objects' category, or "all".
    bool isOnImageBoxes = false; ///< The scene has boxes in images only. Their class is `label` among the model's.
    int label = -1;
    /// On a plane: its centre in the ego frame of the job's own frame, then its yaw and its tilt in degrees.
    std::array<double, 5> pose{};
    std::vector<PatchPlane> planes; ///< Where that lies in each frame.
    double width = 1;               ///< These two are metres.
    double height = 1;
    int texels = 64;      ///< Across, of one that is trained.
    double variation = 1; ///< How much of the random pose, light and noise it gets.
    double smoothness = 0.25;
    double printability = 0.1;

    Extent textureSize() const;
};

/// A random pose: a turn in radians, and a shift in shares of its edges.
struct PatchPose {
    double turn = 0;
    double across = 0;
    double down = 0;
};

/// One patch in one view.
struct PatchSighting {
    size_t view = 0;
    /// Row by row. It takes (u, v, 1), from 0 to 1 across and down the texture, to a pixel's (x d, y d, d).
    std::array<double, 9> toImage{};
    double distance = 0;
    Region bounds; ///< Those of the view that it may cover.
};

/// Nearer than this to a camera, in metres, nothing is drawn.
constexpr double NearestPatchDepth = 0.1;

/// Those whose front a view sees, from far to near. `number` is the frame's.
std::vector<PatchSighting> patchSightings(const PatchSpec &patch, const Frame &frame, int number,
                                          const PatchPose &pose = {});

} // namespace blindspot
