#include "project/stored_run_check.h"

#include "core/card_text.h"
#include "core/errors.h"
#include "core/frame_check.h"
#include "protocol/message.h"

#include <algorithm>
#include <climits>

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

/// A stored card must pass what a card in a file passes.
bool isSound(const Card &card) {
    try {
        parseCard(cardText(card));
        return true;
    } catch (const BadInput &) {
        return false;
    }
}

bool hasCountableSteps(const JobSpec &spec) {
    const auto fits = [](const Continuation &more) {
        return more.firstStep >= 0 && more.steps > 0 && more.steps <= INT_MAX - more.firstStep;
    };
    const AttackSettings &attack = spec.attack;
    return attack.steps > 0 && attack.restarts > 0 && attack.steps <= INT_MAX / attack.restarts &&
           std::ranges::all_of(spec.continuations, fits);
}

bool fitsTheFrame(const Checkpoint &checkpoint, const Run &run) {
    const Frame &frame = run.job.frame;
    const int64_t selected = std::ranges::count_if(
        frame.cameras, [&](const std::string &camera) { return run.job.spec.selection.touches(camera); });
    const size_t values = frame.pixels.slice(0).elements().size();
    const auto holdsAView = [&](const Array<uint8_t> &part) {
        const size_t bytes = part.elements().size();
        return bytes == values * sizeof(float) || (bytes == values * sizeof(double) && !checkpoint.isPerturbation);
    };
    return checkpoint.hasPixels && checkpoint.steps >= 0 && checkpoint.steps <= std::ssize(run.steps) &&
           std::ssize(checkpoint.parts) == selected * (checkpoint.best ? 2 : 1) &&
           std::ranges::all_of(checkpoint.parts, holdsAView);
}

} // namespace

void checkStoredRun(const Run &run) {
    const auto require = [](bool holds, const char *problem) {
        if (!holds)
            throw MalformedMessage(problem);
    };
    const Frame &frame = run.job.frame;
    const int64_t views = std::ssize(frame.cameras);
    require(areCameraNames(frame.cameras), "its cameras' names are not valid");
    require(run.job.spec.card.cameras == frame.cameras, "its card names other cameras than its frame");
    require(isSound(run.job.spec.card), "its card is not valid");
    require(hasCountableSteps(run.job.spec), "its number of steps is not valid");
    require(run.job.spec.attack.eps >= 0 && run.job.spec.attack.eps <= 1, "its eps is not valid");
    for (int index = 0; const Step &step : run.steps)
        require(step.index == index++ && index <= run.job.spec.stepCount(), "its steps are out of order");
    if (!run.hasArrays)
        return;
    const std::string misfit = misfitIn(frame);
    require(misfit.empty(), misfit.c_str());
    require(!run.checkpoint || fitsTheFrame(*run.checkpoint, run), "its checkpoint does not match its images");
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
    const auto fitsTheRun = [&](const Prediction &prediction) {
        return hangsTogether(prediction) &&
               (prediction.classes.empty() || !run.clean || prediction.classes.shape() == run.clean->classes.shape());
    };
    require(std::ranges::all_of(run.steps, fitsTheRun, &Step::prediction) && (!run.clean || fitsTheRun(*run.clean)) &&
                (!run.checkpoint || !run.checkpoint->best || fitsTheRun(*run.checkpoint->best)) &&
                (!run.result || !run.result->prediction || fitsTheRun(*run.result->prediction)),
            "the parts of a prediction do not match");
}

} // namespace blindspot
