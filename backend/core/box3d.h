#pragma once

#include "core/array.h"

#include <array>
#include <optional>

namespace blindspot {

/// Boxes this near are of one thing, whatever their classes.
constexpr double SameThingMetres = 2;

/// An upright box in a 3D head's own frame, in metres and seconds.
struct Box3d {
    static constexpr int64_t Numbers = 12; ///< In a row of an array, in the order of the members.

    std::array<double, 3> centre{};
    std::array<double, 3> size{}; ///< Length, width and height.
    double yaw = 0;               ///< Of its length, anticlockwise from x.
    std::array<double, 2> velocity{};
    double score = 0; ///< A true box has 1, or 0 if nuScenes' rules leave it out.
    int label = 0;    ///< Among the model's classes.
    int number = 0;   ///< By which --objects knows a box that the loss is against: a true one, or a clean one.

    /// x, y and z of each of the eight, in SceneObject's order.
    std::vector<double> corners() const;
    /// Anticlockwise, seen from above.
    std::array<std::array<double, 2>, 4> footprint() const;
    double distanceTo(const Box3d &other) const;
};

/// As [boxes, Box3d::Numbers], or empty for none.
Array<float> toRows(std::span<const Box3d> boxes);
/// None if the array has another shape, as that of a prediction without boxes has.
std::vector<Box3d> boxesOfRows(const Array<float> &rows);

/// Of the two footprints.
double birdsEyeIou(const Box3d &one, const Box3d &other);

enum class Fate : uint8_t { Kept, Moved, Lost, Invented };

/// A clean box and what became of it. One that is lost has no `now`, and one that is invented no `before`.
struct BoxFate {
    Fate fate = Fate::Kept;
    std::optional<Box3d> before;
    std::optional<Box3d> now;
};

/// Of the boxes whose score is `threshold` or more. Those of one class are paired, the nearest first. A pair is kept
/// within half a metre and moved within four, which are the strictest and the loosest of nuScenes' distances.
std::vector<BoxFate> fatesOf(std::span<const Box3d> before, std::span<const Box3d> now, double threshold);

} // namespace blindspot
