#pragma once

#include "protocol/events.h"
#include "scene/nuscenes_truth.h"

namespace blindspot {

/// What nuScenes' detection benchmark makes of a results file.
struct ResultsScore {
    Prediction figures;
    std::string split; ///< Empty if the tables have none.
    int samples = 0;
    std::vector<Warning> warnings;
};

/// The file must have each sample of the split, and no other. An empty split is the smallest that holds all of the
/// file's. With a slice, as --frames takes it, only those frames must be there and are scored. Throws BadInput.
ResultsScore scoreResults(const std::filesystem::path &file, const NuScenesTruth &truth, const std::string &split,
                          const std::string &slice);

} // namespace blindspot
