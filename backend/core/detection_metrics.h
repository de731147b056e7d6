#pragma once

#include "core/matches.h"

#include <array>
#include <map>

namespace blindspot {

/// The distances between centres, in metres, within which nuScenes matches boxes.
constexpr auto MatchDistances = std::to_array<double>({0.5, 1, 2, 4});
constexpr size_t DistanceOfErrors = 2; ///< The place among them of the one whose matches give the errors.
/// Of translation, scale, orientation, velocity and attribute. Their means over the classes have an "m" before them.
constexpr auto ErrorKeys = std::to_array<std::string_view>({"ate", "ase", "aoe", "ave", "aae"});

/// What a benchmark makes of a detector's matches over any number of frames.
struct DetectionMetrics {
    /// nuScenes: "map", "nds", "mate" to "maae", and "map_classes". COCO: "ap", "ap50" and "ap75", if there is truth.
    std::map<std::string, double, std::less<>> figures;
    /// nuScenes: [10, 9], AP at each distance and then the errors, of which some do not apply to cones and barriers.
    /// COCO: [classes, 1], the AP of those that have truth. All others are not numbers.
    Array<double> byClass;
};

/// As nuscenes-devkit or pycocotools has them, by the rules of the first. The order of the frames makes no difference.
/// Nothing if they were read without their arrays.
DetectionMetrics metricsOf(std::span<const Matches> frames);

struct ClassMetrics {
    std::string name;
    double ap = 0; ///< The mean over the distances.
    std::array<double, MatchDistances.size()> apByDistance{};
    std::array<double, ErrorKeys.size()> errors{};
};

/// The rows of DetectionMetrics::byClass. None unless it is of nuScenes.
std::vector<ClassMetrics> nuScenesClasses(const Array<double> &byClass);

} // namespace blindspot
