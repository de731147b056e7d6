#pragma once

#include "core/array.h"

#include <string>

namespace blindspot {

/// Matrices map column vectors, and lengths are metres. All are empty for a frame without calibration.
struct Calibration {
    Array<double> intrinsics;    ///< [views, 3, 3], for the source images' pixels.
    Array<double> lidarToCamera; ///< [views, 4, 4], with the car's movement between the two sensors' moments.
    Array<double> lidarToEgo;    ///< [4, 4]

    bool operator==(const Calibration &) const = default;
    bool empty() const { return intrinsics.empty(); }
};

/// A box that the data set has around an object.
struct SceneObject {
    std::string category;
    std::vector<double> corners; ///< x, y and z of each of the eight, in the lidar's frame.

    bool operator==(const SceneObject &) const = default;
};

/// What every sensor of the rig saw at one moment. All after the pixels is empty where the scene lacks it.
struct Frame {
    std::vector<std::string> cameras;
    Array<uint8_t> pixels; ///< [views, height, width, 3], RGB.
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

    bool operator==(const Frame &) const = default;
    /// Without the fillers.
    size_t ownViewCount() const { return cameras.size() - std::min(static_cast<size_t>(fillerViews), cameras.size()); }
    int height() const { return static_cast<int>(pixels.shape().at(1)); }
    int width() const { return static_cast<int>(pixels.shape().at(2)); }
    /// That of its gradients and perturbations.
    Shape planarShape() const { return {std::ssize(cameras), 3, height(), width()}; }
};

/// A cell with this label is left out of every score.
constexpr uint8_t IgnoredLabel = 255;

} // namespace blindspot
