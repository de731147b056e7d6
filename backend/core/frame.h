#pragma once

#include "core/array.h"
#include "core/extent.h"
#include "core/world_box.h"

#include <optional>
#include <string>

namespace blindspot {

/// Matrices map column vectors, and lengths are metres. All are empty for a frame without calibration.
struct Calibration {
    Array<double> intrinsics;    ///< [views, 3, 3], for the source images' pixels.
    Array<double> lidarToCamera; ///< [views, 4, 4], with the car's movement between the two sensors' moments.
    Array<double> lidarToEgo;    ///< [4, 4]
    Array<double> egoToCamera;   ///< [views, 4, 4], as the cameras are mounted. Frames stored early lack these two.
    Array<double> egoToLevel;    ///< [4, 4]: takes away the car's pitch and roll.

    bool operator==(const Calibration &) const = default;
    /// With memory of its own.
    Calibration copy() const {
        return {intrinsics.copy(), lidarToCamera.copy(), lidarToEgo.copy(), egoToCamera.copy(), egoToLevel.copy()};
    }
    /// The matrices, in turn, that take a point from the lidar to a grid's frame, as far as they are known.
    std::vector<Array<double>> stepsTo(std::string_view frame) const;
    bool empty() const { return intrinsics.empty(); }
};

/// A box that the data set has around an object.
struct SceneObject {
    std::string category;
    std::vector<double> corners; ///< x, y and z of each of the eight, in the lidar's frame.
    int visibility = 0;          ///< nuScenes' level, from 1 for under 40% visible to 4, or 0 if the tables do not say.

    bool operator==(const SceneObject &) const = default;
};

/// The true masks of one of the card's heads, drawn from the frame's boxes.
struct BoxMasks {
    std::string head;
    Array<uint8_t> cells;         ///< [classes, rows, columns] as the model has them: 0, 1 or IgnoredLabel.
    bool lacksVisibility = false; ///< Hidden boxes were to be left out, but the tables do not say which are.

    bool operator==(const BoxMasks &) const = default;
};

/// Where and when a keyframe was taken, at its lidar's moment.
struct EgoState {
    std::array<double, 3> position{}; ///< These two take the car's frame to the world's.
    std::array<double, 4> rotation{1, 0, 0, 0};
    double seconds = 0; ///< Since the scene's first keyframe.
    /// Acceleration, rate of rotation and velocity, three each. Empty if the scene has no CAN bus file.
    std::vector<double> canBus;

    bool operator==(const EgoState &) const = default;
};

/// A true box in an image, as COCO has them.
struct ImageBox {
    int view = 0;
    int label = 0;                ///< Among the model's classes.
    std::array<double, 4> area{}; ///< Left, top, width and height, in the source image's pixels.
    bool isCrowd = false;

    bool operator==(const ImageBox &) const = default;
};

/// What the values of a data set's label files stand for.
enum class LabelCode : uint8_t { Classes, CityscapesIds, CityscapesClasses, BlackAndWhite };

/// What every sensor of the rig saw at one moment. All after the pixels is empty where the scene lacks it.
struct Frame {
    std::vector<std::string> cameras;
    /// [views, height, width, 3], RGB. A view that is smaller than the others lies at the top left, with black beyond.
    Array<uint8_t> pixels;
    Array<uint8_t> labels; ///< The true class of each cell of a map as [rows, columns].
    std::string name;      ///< What the scene calls it.
    Calibration calibration;
    Array<float> points;        ///< [points, 5]: x, y and z in the lidar's frame, intensity and ring.
    Array<uint8_t> pointLabels; ///< [points]: lidarseg's 16 classes from 1, and 0 for all others.
    Array<uint8_t> voxelLabels; ///< Occ3D's classes as [x, y, z] in the ego frame; IgnoredLabel where no camera sees.
    Array<int32_t> viewClasses; ///< [views]: the true class of each image.
    std::vector<SceneObject> objects;
    int fillerViews = 0; ///< The last views of a short batch, which repeat an image and count for nothing.
    /// If `viewClasses` are only places among the scene's class folders, how many those are. The model must agree.
    int unmatchedClasses = 0;

    std::vector<Extent> viewSizes;          ///< Empty if all views have one size.
    std::vector<Array<int32_t>> viewLabels; ///< By view, [rows, columns] as its file has them, or empty if it has none.
    LabelCode labelCode = LabelCode::Classes;
    std::string
        labelFault; ///< A sentence, if a view's labels are there but cannot be used. Not every model needs them.
    std::vector<BoxMasks> boxMasks;
    /// [keyframes, 4, 4]: from the lidar at each of the next keyframes, half a second apart, to the lidar now.
    Array<double> nextPoses;
    /// For a card with history: how many frames of its scene come before it. None if the scene is no drive.
    std::optional<int> earlierFrames;
    std::optional<EgoState> ego; ///< Only for a card that needs it.
    /// Only for a card with 3D boxes, where the tables have any. In the tables' order, with the bicycle racks.
    std::optional<std::vector<WorldBox>> trueBoxes;
    std::optional<std::vector<ImageBox>> imageBoxes; ///< Only for a 2D detector, where the scene has annotations.

    bool operator==(const Frame &) const = default;
    /// Without the fillers.
    size_t ownViewCount() const { return cameras.size() - std::min(static_cast<size_t>(fillerViews), cameras.size()); }
    int height() const { return static_cast<int>(pixels.shape().at(1)); }
    int width() const { return static_cast<int>(pixels.shape().at(2)); }
    Extent sizeOf(size_t view) const { return viewSizes.empty() ? Extent{height(), width()} : viewSizes.at(view); }
    Extent sizeOf(const std::string &camera) const;
    /// Whether the cameras and their images' sizes are the same.
    bool hasRigOf(const Frame &other) const {
        return cameras == other.cameras && pixels.shape() == other.pixels.shape() && viewSizes == other.viewSizes;
    }
    /// [height, width, 3] at the view's own size, of `views`, which are shaped as `pixels`.
    Array<uint8_t> imageOf(size_t view, const Array<uint8_t> &views) const;
    Array<uint8_t> imageOf(size_t view) const { return imageOf(view, pixels); }
    /// "1600x900", or "1550x2048 and 2048x1550".
    std::string sizesText() const;
    /// That of its gradients and perturbations.
    Shape planarShape() const { return {std::ssize(cameras), 3, height(), width()}; }
};

/// [rows, columns] or [rows, columns, channels] at another size: cut, or filled with zeros, at the bottom and right.
Array<uint8_t> cutOrPadded(const Array<uint8_t> &image, Extent size);

/// A cell with this label is left out of every score.
constexpr uint8_t IgnoredLabel = 255;

/// In 8 bits or 16. It leaves a cell out, except in labels that are black and white.
inline bool isWhiteLabel(int32_t label) { return label == UINT8_MAX || label == UINT16_MAX; }
inline bool isBlackOrWhiteLabel(int32_t label) { return label == 0 || isWhiteLabel(label); }

} // namespace blindspot
