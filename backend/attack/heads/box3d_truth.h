#pragma once

#include "core/box3d.h"
#include "core/card.h"
#include "core/frame.h"
#include "core/matches.h"

namespace blindspot {

/// A frame's true boxes as one 3D head sees them: in its frame, and under its classes.
class Box3dTruth {
public:
    Box3dTruth(const Frame &frame, const OutputCard &card);

    /// False if the frame has no annotations, or the head none of nuScenes' classes.
    bool isKnown() const { return isKnown_; }
    const std::vector<Box3d> &boxes() const { return boxes_; }
    const Array<double> &toWorld() const { return toWorld_; }

    /// The head's classes that nuScenes does not have, if the frame has annotations.
    const std::vector<std::string> &unscoredClasses() const { return unscoredClasses_; }

    /// Whether nuScenes' rules would count such a prediction. True where they do not apply.
    bool wouldCount(const Box3d &box) const;
    /// Only if the truth is known.
    Matches match(std::span<const Box3d> found, int frameNumber) const;

private:
    std::vector<std::optional<int>> detectionClasses_; ///< By class of the head.
    std::vector<std::string> unscoredClasses_;
    Array<double> toWorld_;
    bool isKnown_ = false;
    std::vector<WorldBox> truth_;
    std::array<double, 3> egoPosition_{};
    std::vector<Box3d> boxes_;
};

} // namespace blindspot
