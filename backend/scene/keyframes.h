#pragma once

#include "scene/catalogue.h"
#include "scene/progress.h"

#include <array>
#include <filesystem>

namespace blindspot {

/// A translation x, y, z and then a rotation w, x, y, z. Empty if the tables lack it.
using Pose = std::vector<double>;
constexpr size_t PoseSize = 7;

/// What one camera or lidar took for a keyframe.
struct Capture {
    std::string token;
    std::string channel;
    std::string file; ///< From the data root, as is labelFile.
    std::string labelFile;
    std::array<int, 2> size{};
    std::vector<double> intrinsics;
    Pose mount; ///< From the sensor to the car.
    Pose ego;   ///< From the car to the world, at this sensor's moment.
};

struct Keyframe {
    static constexpr size_t BoxSize = PoseSize + 3;

    std::vector<Capture> captures;
    std::vector<std::string> categories;
    std::vector<double> boxes;      ///< For each category, a pose in the world, and then width, length and height.
    std::vector<int> visibilities;  ///< For each category, as SceneObject has it.
    std::vector<int> attributes;    ///< For each category, among AttributeNames.
    std::vector<bool> havePoints;   ///< For each category, whether any lidar or radar point lies in the box.
    std::vector<double> velocities; ///< For each category, along the world's x and y. Not numbers if unknown.
    bool isAnnotated = false;       ///< The tables have boxes, though this keyframe may have none.
    double microseconds = 0;
    double secondsInScene = 0; ///< Since its first keyframe.
};

/// All that is needed of nuScenes' tables, joined.
struct Keyframes {
    Catalogue catalogue;
    std::vector<std::string> firstImages; ///< A file of each sequence, which tells whether it was downloaded.
    std::vector<Keyframe> frames;
};

/// The tables that are read. Only the first must be there.
constexpr auto TableNames =
    std::to_array<std::string_view>({"sample_data", "sample", "scene", "sensor", "calibrated_sensor", "ego_pose",
                                     "lidarseg", "category", "instance", "attribute", "sample_annotation"});

std::filesystem::path tableFile(const std::filesystem::path &folder, std::string_view name);
uintmax_t tableBytes(const std::filesystem::path &folder);

/// Scenes are in the order of their names, and their keyframes in that of time. Throws BadInput.
Keyframes readKeyframes(const std::filesystem::path &folder, const IndexProgress &progress);

} // namespace blindspot
