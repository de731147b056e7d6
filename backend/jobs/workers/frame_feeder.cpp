#include "jobs/workers/frame_feeder.h"

#include "core/errors.h"
#include "core/text.h"

namespace blindspot {
namespace {

std::string otherContentText(const std::string &scene) {
    return "The scene " + inQuotes(scene) +
           " has other pixels or labels than when the run began, under the same names.";
}

} // namespace

FetchedFrame FrameFeeder::read(int index) try {
    if (!fingerprint_)
        open();
    const auto ahead = std::exchange(ahead_, {});
    FetchedFrame fetched = ahead && ahead->first == index ? FetchedFrame{ahead->second} : loadOrBlame(index);
    if (!fingerprint_->stillHolds(*scene_, index))
        throw BadInput(otherContentText(spec_.scene));
    return fetched;
} catch (const std::exception &error) {
    return {{}, std::string(error.what()) + " The run can go on once its data set is as it was.", /*isSceneLost=*/true};
}

void FrameFeeder::readAhead(int index) try {
    const DataSet &set = *framesReadBy(spec_);
    for (int place = 0; fingerprint_ && place + 1 < set.size(); ++place) {
        if (set.frameAt(place) == index) {
            ahead_.emplace(set.frameAt(place + 1), load(set.frameAt(place + 1)));
            return;
        }
    }
} catch (const std::exception &) {
    ahead_.reset(); // read() meets the fault again, and names it.
}

void FrameFeeder::open() {
    const DataSet &set = *framesReadBy(spec_);
    scene_ = std::make_unique<Scene>(spec_.scene, spec_.card);
    if (set.sha256 != sha256OfNames(scene_->catalogue()))
        throw BadInput("The scene " + inQuotes(spec_.scene) + " has other frames than when the run began.");
    auto found = std::make_unique<Fingerprint>(*scene_, set);
    if (!set.contentSha256.empty() && set.contentSha256 != found->sha256())
        throw BadInput(otherContentText(spec_.scene));
    fingerprint_ = std::move(found);
}

/// A failure is the frame's own only if the frame that is shown can still be read, and this one fails again.
FetchedFrame FrameFeeder::loadOrBlame(int index) const {
    try {
        return {load(index)};
    } catch (const BadInput &) {
        load(spec_.frame);
    }
    try {
        return {load(index)};
    } catch (const BadInput &problem) {
        return {{}, problem.what()};
    }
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
