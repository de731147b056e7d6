#include "jobs/workers/frame_feeder.h"

#include "core/errors.h"
#include "core/text.h"
#include "jobs/data_set_jobs.h"

namespace blindspot {

FetchedFrame FrameFeeder::read(int index) try {
    if (!scene_) {
        scene_ = std::make_unique<Scene>(spec_.scene, spec_.card);
        if (spec_.dataSet && spec_.dataSet->sha256 != sha256OfNames(scene_->catalogue()))
            throw BadInput("The scene " + inQuotes(spec_.scene) + " has other frames than when the run began.");
    }
    try {
        return {load(index)};
    } catch (const BadInput &problem) {
        load(spec_.frame); // This one could be read, so if it no longer can, more is wrong than one frame.
        return {{}, problem.what()};
    }
} catch (const std::exception &error) {
    return {{}, std::string(error.what()) + " The run can go on once its data set is as it was.", /*isSceneLost=*/true};
}

Frame FrameFeeder::load(int index) const {
    Frame frame = scene_->loadFrame(index);
    const auto liesInside = [&](const auto &part) { return part.liesInside(frame); };
    if (frame.cameras != spec_.card.cameras)
        throw BadInput("It has other cameras than the run.");
    if (!std::ranges::all_of(spec_.selection.regions, liesInside) ||
        !std::ranges::all_of(spec_.selection.masks, liesInside))
        throw BadInput("The selection does not fit the size of its images.");
    return frame;
}

} // namespace blindspot
