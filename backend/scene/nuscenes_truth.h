#pragma once

#include "core/world_box.h"
#include "scene/catalogue.h"
#include "scene/progress.h"

#include <filesystem>
#include <memory>

namespace blindspot {

class FrameSource;

/// What a keyframe's detections are scored against.
struct SampleTruth {
    std::vector<WorldBox> boxes; ///< As Frame::trueBoxes.
    std::array<double, 3> egoPosition{};
};

/// The true boxes of a nuScenes data root, from its tables alone. All throws are BadInput.
class NuScenesTruth {
public:
    NuScenesTruth(const std::filesystem::path &root, const IndexProgress &progress);

    const Catalogue &catalogue() const;
    /// Throws if the tables have no annotations, or do not say where the car was.
    SampleTruth of(int frame) const;

private:
    std::shared_ptr<FrameSource> source_;
};

} // namespace blindspot
