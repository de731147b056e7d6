#include "project/stored_run_check.h"

#include "protocol/message.h"

#include <algorithm>

namespace blindspot {

void checkStoredRun(const Run &run) {
    const auto require = [](bool holds, const char *problem) {
        if (!holds)
            throw MalformedMessage(problem);
    };
    const Frame &frame = run.job.frame;
    const Shape &pixels = frame.pixels.shape();
    const int64_t views = std::ssize(frame.cameras);
    require(areCameraNames(frame.cameras), "its cameras' names are not valid");
    require(pixels.size() == 4 && pixels[0] == views && pixels[3] == 3, "its images do not match its cameras");
    require(std::ranges::all_of(run.job.spec.selection.regions,
                                [&](const Region &region) { return region.liesInside(frame); }),
            "a region lies outside its image");
    require(!run.result || run.result->values.shape() == Shape{views, 3, frame.height(), frame.width()},
            "a result does not match its images");
    const auto fits = [&](const Heatmap &map) {
        return map.levels.empty() || (map.levels.shape().size() == 3 && map.levels.shape()[0] == views);
    };
    require(std::ranges::all_of(run.steps,
                                [&](const Step &step) { return fits(step.gradient) && fits(step.perturbation); }),
            "a heatmap does not match its images");
}

} // namespace blindspot
