#include "attack/heads/box3d_truth.h"

#include "core/nuscenes_matching.h"
#include "core/pose.h"

#include <cmath>

namespace blindspot {
namespace {

using Vector3 = std::array<double, 3>;

/// From the world's axes to those of the frame that `toWorld` leaves.
Vector3 turnedBack(const Array<double> &toWorld, const Vector3 &vector) {
    Vector3 turned{};
    for (size_t cell = 0; cell < 9; ++cell)
        turned.at(cell % 3) += toWorld.data()[cell / 3 * 4 + cell % 3] * vector.at(cell / 3);
    return turned;
}

Box3d outOfWorld(const WorldBox &box, const Array<double> &toWorld) {
    const double *matrix = toWorld.data();
    const Array<double> own = rigidTransform(box.centre, box.rotation);
    const Vector3 heading = turnedBack(toWorld, {own.data()[0], own.data()[4], own.data()[8]});
    const Vector3 velocity = turnedBack(toWorld, {box.velocity[0], box.velocity[1], 0});
    return {.centre =
                turnedBack(toWorld, {box.centre[0] - matrix[3], box.centre[1] - matrix[7], box.centre[2] - matrix[11]}),
            .size = {box.size[1], box.size[0], box.size[2]},
            .yaw = std::atan2(heading[1], heading[0]),
            .velocity = {velocity[0], velocity[1]},
            .number = box.object};
}

} // namespace

Box3dTruth::Box3dTruth(const Frame &frame, const OutputCard &card)
    : toWorld_(toWorldFrom(card.boxGrid().frame, frame)) {
    std::ranges::transform(card.classes, std::back_inserter(detectionClasses_), detectionClassOf);
    std::ranges::copy_if(card.classes, std::back_inserter(unscoredClasses_),
                         [&](const std::string &name) { return frame.trueBoxes && !detectionClassOf(name); });
    if (!frame.trueBoxes || !frame.ego || toWorld_.empty() ||
        std::ranges::none_of(detectionClasses_, &std::optional<int>::has_value))
        return;
    isKnown_ = true;
    truth_ = *frame.trueBoxes;
    egoPosition_ = frame.ego->position;
    for (const WorldBox &box : truth_) {
        const auto label = std::ranges::find(detectionClasses_, box.label);
        if (label == detectionClasses_.end())
            continue;
        Box3d &own = boxes_.emplace_back(outOfWorld(box, toWorld_));
        own.label = static_cast<int>(label - detectionClasses_.begin());
        own.score = isScored(box, truth_, egoPosition_) ? 1 : 0;
    }
}

bool Box3dTruth::wouldCount(const Box3d &box) const {
    const std::optional<int> label = detectionClasses_.at(static_cast<size_t>(box.label));
    return !isKnown_ || !label || isScored(inWorld(box, *label, toWorld_), truth_, egoPosition_);
}

Matches Box3dTruth::match(std::span<const Box3d> found, int frameNumber) const {
    std::vector<WorldBox> results;
    for (const Box3d &box : found) {
        if (const std::optional<int> label = detectionClasses_.at(static_cast<size_t>(box.label)))
            results.push_back(inWorld(box, *label, toWorld_));
    }
    return matchToTruth(results, truth_, egoPosition_, frameNumber);
}

} // namespace blindspot
