#include "project/stored_run_check.h"

#include "protocol/message.h"

#include <algorithm>

namespace blindspot {

namespace {

bool hangsTogether(const Prediction &prediction) {
    const Shape &classes = prediction.classes.shape();
    const auto isAbsentOr = [](const auto &array, const Shape &shape) {
        return array.empty() || array.shape() == shape;
    };
    const Shape &top = prediction.topClasses.shape();
    return (prediction.classes.empty() || !classes.empty()) && prediction.cellStride > 0 &&
           isAbsentOr(prediction.confidence, classes) && prediction.topConfidence.shape() == top &&
           (prediction.topClasses.empty() || (top.size() == 2 && classes == Shape{top[0]})) &&
           (prediction.boxes.empty() || (classes.size() == 2 && !prediction.confidence.empty() &&
                                         prediction.boxes.shape() == Shape{classes[0], classes[1], 4})) &&
           prediction.classKept.shape() == prediction.classCells.shape() &&
           isAbsentOr(prediction.classIou, prediction.classCells.shape());
}

} // namespace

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
    require(std::ranges::all_of(run.job.spec.selection.masks, [&](const Mask &mask) { return mask.liesInside(frame); }),
            "a mask does not match its image");
    require(!run.result || run.result->values.shape() == Shape{views, 3, frame.height(), frame.width()},
            "a result does not match its images");
    const auto fits = [&](const Heatmap &map) {
        const auto cells = [&](int64_t length) { return (length + map.cellPixels - 1) / map.cellPixels; };
        return map.levels.empty() || (map.cellPixels > 0 && map.power > 0 &&
                                      map.levels.shape() == Shape{views, cells(frame.height()), cells(frame.width())});
    };
    for (const Step &step : run.steps) {
        require(fits(step.gradient) && fits(step.perturbation), "a heatmap does not match its images");
        require(step.gradientByView.empty() || std::ssize(step.gradientByView) == views,
                "the gradient's shares do not match its cameras");
    }
    const auto isSound = [&](const Prediction &prediction) {
        return hangsTogether(prediction) &&
               (prediction.classes.empty() || !run.clean || prediction.classes.shape() == run.clean->classes.shape());
    };
    require(std::ranges::all_of(run.steps, isSound, &Step::prediction) && (!run.clean || isSound(*run.clean)) &&
                (!run.result || !run.result->prediction || isSound(*run.result->prediction)),
            "the parts of a prediction do not match");
}

} // namespace blindspot
