#pragma once

#include <array>
#include <string_view>

namespace blindspot {

/// The ten classes of nuScenes' detection benchmark, in the order in which most models have them.
constexpr auto DetectionClasses =
    std::to_array<std::string_view>({"car", "truck", "construction_vehicle", "bus", "trailer", "barrier", "motorcycle",
                                     "bicycle", "pedestrian", "traffic_cone"});

/// The first stands for none.
constexpr auto AttributeNames = std::to_array<std::string_view>(
    {"", "vehicle.moving", "vehicle.parked", "vehicle.stopped", "cycle.with_rider", "cycle.without_rider",
     "pedestrian.moving", "pedestrian.standing", "pedestrian.sitting_lying_down"});

/// A true or a predicted box as nuScenes has them: in the world's frame, in metres and seconds.
struct WorldBox {
    static constexpr int BicycleRack = DetectionClasses.size(); ///< A label. Cycles within one are not scored.

    int label = 0; ///< Among DetectionClasses.
    std::array<double, 3> centre{};
    std::array<double, 3> size{};     ///< Width, length and height.
    std::array<double, 4> rotation{}; ///< w, x, y and z.
    std::array<double, 2> velocity{}; ///< Not a number where it is unknown.
    int attribute = 0;                ///< Among AttributeNames.
    double score = 0;
    bool hasPoints = true; ///< A true box that no lidar or radar point lies in is not scored.
    int object = -1;       ///< A true box's place among the frame's objects.

    /// Unknown velocities are equal.
    bool operator==(const WorldBox &other) const;
};

} // namespace blindspot
