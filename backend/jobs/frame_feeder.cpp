#include "jobs/frame_feeder.h"

#include "core/errors.h"

namespace blindspot {

FetchedFrame FrameFeeder::read(int index) try {
    if (!scene_)
        scene_.emplace(spec_.scene, spec_.card);
    Frame frame = scene_->loadFrame(index);
    const auto liesInside = [&](const auto &part) { return part.liesInside(frame); };
    if (frame.cameras != spec_.card.cameras)
        throw BadInput("It has other cameras than the run.");
    if (!std::ranges::all_of(spec_.selection.regions, liesInside) ||
        !std::ranges::all_of(spec_.selection.masks, liesInside))
        throw BadInput("The selection does not fit the size of its images.");
    return {std::move(frame)};
} catch (const std::exception &error) {
    return {{}, error.what()};
}

} // namespace blindspot
