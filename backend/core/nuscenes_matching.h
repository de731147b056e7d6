#pragma once

#include "core/box3d.h"
#include "core/matches.h"
#include "core/world_box.h"

// What nuScenes' detection benchmark does within one keyframe. detection_metrics.h does the rest.
//
//     found.push_back(inWorld(box, *detectionClassOf("car"), toWorld));
//     tally.matches.push_back(matchToTruth(found, *frame.trueBoxes, frame.ego->position, frameNumber));
namespace blindspot {

/// The place in DetectionClasses of a card's class, such as "Traffic cone", or a table's category, such as
/// "vehicle.bus.rigid".
std::optional<int> detectionClassOf(std::string_view name);

/// As mmdetection3d writes it into a results file, with the attribute that it guesses from the class and the speed.
/// `label` is among DetectionClasses, and `toWorld` is [4, 4].
WorldBox inWorld(const Box3d &box, int label, const Array<double> &toWorld);

/// Whether a results file may hold it: its sizes are above 0, and all is finite.
bool isWellFormed(const WorldBox &box);

/// Whether it is within its class's range, has points, and is neither a rack nor a cycle in one of `truth`'s racks.
bool isScored(const WorldBox &box, std::span<const WorldBox> truth, const std::array<double, 3> &egoPosition);

/// Both lists are unfiltered, and `found` is in the results file's order. A found box that is not well formed is left
/// out.
Matches matchToTruth(std::span<const WorldBox> found, std::span<const WorldBox> truth,
                     const std::array<double, 3> &egoPosition, int frame);

} // namespace blindspot
