#include "project/stored_run_check.h"

#include "core/card_text.h"
#include "core/errors.h"
#include "core/frame_check.h"
#include "protocol/message.h"

#include <algorithm>
#include <climits>

namespace blindspot {

namespace {

bool isPath(const Array<float> &path) { return path.empty() || (path.shape().size() == 2 && path.shape()[1] == 2); }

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
           isAbsentOr(prediction.classIou, prediction.classCells.shape()) &&
           isAbsentOr(prediction.trueClasses, classes) &&
           (prediction.values.empty() || (prediction.values.shape().size() == 3 && prediction.classes.empty())) &&
           isPath(prediction.path) && isPath(prediction.truePath) &&
           std::ranges::all_of(prediction.otherHeads, hangsTogether);
}

/// Whether its pictures, if it has any, can be compared with the clean one's.
bool isLike(const Prediction &prediction, const Prediction &clean) {
    const auto isAsClean = [&](const auto member) {
        return (prediction.*member).empty() || (prediction.*member).shape() == (clean.*member).shape();
    };
    const auto isOtherAsClean = [&](const Prediction &other) { return isLike(other, clean.ofHead(other.head)); };
    const bool hasSameHeads =
        prediction.head == clean.head &&
        std::ranges::equal(prediction.otherHeads, clean.otherHeads, {}, &Prediction::head, &Prediction::head);
    const bool hasPictures =
        prediction.hasPicture() || std::ranges::any_of(prediction.otherHeads, &Prediction::hasPicture);
    return (!hasPictures || hasSameHeads) && isAsClean(&Prediction::classes) && isAsClean(&Prediction::values) &&
           isAsClean(&Prediction::path) && std::ranges::all_of(prediction.otherHeads, isOtherAsClean);
}

bool attacksItsHeads(const JobSpec &spec) {
    return std::ranges::all_of(spec.loss.heads, [&](const HeadWeight &chosen) {
        return chosen.weight > 0 && spec.card.head(chosen.head).name == chosen.head;
    });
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

bool listsItsFrames(const DataSet &set) {
    return set.listed.empty() || (std::ssize(set.listed) == set.count && set.listed.front() == set.first &&
                                  std::ranges::is_sorted(set.listed) && set.listed.back() < INT_MAX);
}

bool isCountable(const DataSet &set) {
    const std::vector<int> &sizes = set.sceneSizes;
    return set.first >= 0 && set.count >= 1 && set.stride >= 1 &&
           set.count - 1 <= (INT_MAX - 1 - set.first) / set.stride && set.shard >= 0 && set.shardCount >= 0 &&
           set.shard < std::max(set.shardCount, 1) &&
           (sizes.empty() ||
            (std::ranges::min(sizes) > 0 && std::accumulate(sizes.begin(), sizes.end(), int64_t{0}) == set.count));
}

bool knowsItsHistory(const Job &job) {
    const std::optional<DataSet> &before = job.spec.earlierFrames;
    if (!before)
        return job.frame.earlierFrames.value_or(0) == 0;
    return isCountable(*before) && listsItsFrames(*before) && job.frame.earlierFrames == before->count &&
           job.spec.frame - int64_t{before->count} == before->first;
}

bool hasCountableFrames(const DataSet &set, const JobSpec &spec) {
    if (!isCountable(set))
        return false;
    if (const auto *universal = spec.as<task::Universal>())
        return set.shardCount == 0 && universal->batch > 0 && universal->heldOut >= 0 &&
               universal->heldOut < set.count + (spec.patch ? 1 : 0) &&
               spec.attack.steps <= INT_MAX - universal->heldOut;
    if (const auto *sweep = spec.as<task::Sweep>())
        return sweep->corruptions.size() == (spec.attack.isCorruption() ? sweep->epsList.size() : 0) &&
               !spec.epsList().empty() && std::ssize(spec.epsList()) <= INT_MAX / set.count;
    return set.shardCount == 0;
}

bool hasCountableSteps(const JobSpec &spec) {
    const auto fits = [](const Continuation &more) {
        return more.firstStep >= 0 && more.steps > 0 && more.steps <= INT_MAX - more.firstStep;
    };
    const AttackSettings &attack = spec.attack;
    return attack.steps > 0 && attack.restarts > 0 && attack.steps <= INT_MAX / attack.restarts &&
           (!spec.isOnDataSet() || hasCountableFrames(*spec.dataSet(), spec)) && spec.loss.passes > 0 &&
           std::ranges::all_of(spec.continuations(), fits);
}

/// An export reads an attack's pixels. Only a worker reads the other tensors, and checks them.
bool fitsTheFrame(const Checkpoint &checkpoint, const Run &run) {
    const Frame &frame = run.job.frame;
    const auto holdsEveryView = [&](const char *name) {
        return std::ranges::all_of(frame.cameras, [&](const std::string &camera) {
            const auto countOf = [](const auto &values) { return values.elements().size(); };
            return !run.job.spec.selection.touches(camera) ||
                   std::visit(countOf, checkpoint.find(name, camera)) == countOf(frame.pixels.slice(0));
        });
    };
    const bool hasPixels =
        holdsEveryView(checkpoint.has(StateTensor::Difference) ? StateTensor::Difference : StateTensor::Parameters) &&
        (!checkpoint.has(StateTensor::Worst) || holdsEveryView(StateTensor::Worst));
    return checkpoint.steps >= 0 && checkpoint.steps <= std::ssize(run.steps) &&
           (run.job.spec.isOnDataSet() || hasPixels);
}

bool isValidEps(double eps, Norm norm) { return eps >= 0 && eps <= (norm == Norm::L2 ? 1e5 : 1); }

bool hasValidAmounts(const JobSpec &spec) {
    const auto isValid = [&](double eps) { return isValidEps(eps, spec.attack.norm); };
    return isValid(spec.attack.eps) && std::ranges::all_of(spec.epsList(), isValid) && spec.loss.hardestShare > 0 &&
           spec.loss.hardestShare <= 1;
}

bool fillsItsShape(const NamedArray &array) {
    double count = 1;
    for (const int64_t size : array.shape)
        count *= size > 0 ? static_cast<double>(size) : NAN;
    return count == static_cast<double>(array.values.elements().size());
}

bool fitsTheJob(const Result &result, const Job &job) {
    const bool hasPixels = !job.spec.is<task::Sweep>() && !job.spec.isOfWeights();
    const Shape pixels = job.frame.planarShape();
    return result.values.shape() == (hasPixels ? pixels : Shape()) &&
           (!hasPixels || result.cameras == job.frame.cameras) && std::ranges::all_of(result.arrays, fillsItsShape) &&
           result.roundsUpFrom >= 0.5 && result.roundsUpFrom <= 1;
}

bool liesInside(const Selection &selection, const Frame &frame) {
    return std::ranges::all_of(selection.regions, [&](const Region &region) { return region.liesInside(frame); }) &&
           std::ranges::all_of(selection.masks, [&](const Mask &mask) { return mask.liesInside(frame); });
}

bool coversViews(const Heatmap &map, const Frame &frame) {
    const auto cells = [&](int64_t length) { return (length + map.cellPixels - 1) / map.cellPixels; };
    return map.levels.empty() ||
           (map.cellPixels > 0 && map.power > 0 &&
            map.levels.shape() == Shape{std::ssize(frame.cameras), cells(frame.height()), cells(frame.width())});
}

bool hasSoundHeatmap(const ModuleChange &change, const Frame &frame) {
    const Shape &shape = change.cells.shape();
    return change.isFromAbove ? shape.size() == 3 && shape[0] == 1 : coversViews(change.heatmap(), frame);
}

bool isTexture(const NamedArray &array) { return array.shape.size() == 3 && array.shape[0] == 3; }

bool hasValidPatch(const Run &run) {
    const JobSpec &spec = run.job.spec;
    if (!spec.patch)
        return spec.attack.method != Method::Adam;
    const PatchSpec &patch = *spec.patch;
    const bool hasSize = std::min(patch.width, patch.height) > 0 && std::max(patch.width, patch.height) < 1e6 &&
                         patch.texels > 0 && patch.texels <= MostTexels;
    return hasSize && (spec.trainsPatch() || spec.attack.method == Method::Overlay) &&
           std::ranges::all_of(run.job.given, isTexture) &&
           (!run.result || std::ranges::all_of(run.result->arrays, isTexture)) &&
           (patch.place != PatchSpec::Place::Image || patch.region.liesInside(run.job.frame));
}

bool hasValidSearch(const Run &run) {
    const std::optional<Search> &search = run.job.spec.search;
    if (!search)
        return run.trials.empty() && !run.found;
    const auto isValid = [](const Trial &trial) { return trial.amount >= 0 && trial.amount < 1e12; };
    return run.isAttackOnFrame() && isValidEps(search->eps, run.job.spec.attack.norm) &&
           std::ranges::all_of(run.trials, isValid) && (!run.hasArrays || liesInside(search->selection, run.job.frame));
}

} // namespace

void checkStoredRun(const Run &run, bool hasResultValues) {
    const auto require = [](bool holds, const char *problem) {
        if (!holds)
            throw MalformedMessage(problem);
    };
    const Frame &frame = run.job.frame;
    const int64_t views = std::ssize(frame.cameras);
    require(areCameraNames(frame.cameras), "its cameras' names are not valid");
    require(run.job.spec.card.cameras == frame.cameras, "its card names other cameras than its frame");
    require(isSound(run.job.spec.card), "its card is not valid");
    require(attacksItsHeads(run.job.spec), "it attacks a head that its card lacks");
    require(hasCountableSteps(run.job.spec), "its number of steps is not valid");
    require(!run.job.spec.isOnDataSet() || listsItsFrames(*run.job.spec.dataSet()), "its list of frames is not valid");
    require(hasValidAmounts(run.job.spec), "its eps is not valid");
    require(hasValidSearch(run), "its search is not valid");
    require(run.curve().size() <= run.job.spec.pointCount(), "its curve is not valid");
    require(std::ranges::all_of(run.job.spec.transfers,
                                [](const Transfer &to) {
                                    return isSound(to.card) && isCountable(to.frames) && listsItsFrames(to.frames);
                                }),
            "a model that it was transferred to is not valid");
    require(!run.job.spec.object || run.job.spec.object->key.isValid(), "its object is not valid");
    for (int index = 0; const Step &step : run.steps) {
        require(step.index == index && index < run.job.spec.stepCount(), "its steps are out of order");
        ++index;
    }
    if (!run.hasArrays)
        return;
    const std::string misfit = misfitIn(frame);
    require(misfit.empty(), misfit.c_str());
    require(hasValidPatch(run), "its patch is not valid");
    require(knowsItsHistory(run.job), "its list of earlier frames is not valid");
    require(!run.checkpoint || fitsTheFrame(*run.checkpoint, run), "its checkpoint does not match its images");
    require(liesInside({.regions = run.job.spec.selection.regions}, frame), "a region lies outside its image");
    require(liesInside({.masks = run.job.spec.selection.masks}, frame), "a mask does not match its image");
    require(std::ranges::all_of(run.job.given, fillsItsShape) &&
                (run.job.spec.attack.method != Method::Overlay || run.job.given.size() == 1),
            "its overlay or vector is not whole");
    require(!run.result || !hasResultValues || fitsTheJob(*run.result, run.job), "a result does not match its images");
    for (const Step &step : run.steps) {
        require(coversViews(step.gradient, frame) && coversViews(step.perturbation, frame),
                "a heatmap does not match its images");
        require((step.cameras.empty() || step.cameras == frame.cameras) &&
                    (step.gradientByView.empty() || std::ssize(step.gradientByView) == views),
                "the gradient's shares do not match its cameras");
    }
    const auto isDrawable = [&](const ModuleChange &change) { return hasSoundHeatmap(change, frame); };
    require(!run.activations || std::ranges::all_of(run.activations->modules, isDrawable),
            "a module's heatmap does not match its images");
    const auto fitsTheRun = [&](const Prediction &prediction) {
        return hangsTogether(prediction) && (!run.clean || isLike(prediction, *run.clean));
    };
    require(std::ranges::all_of(run.steps, fitsTheRun, &Step::prediction) &&
                std::ranges::all_of(run.trials, fitsTheRun, &Trial::prediction) &&
                (!run.clean || fitsTheRun(*run.clean)) &&
                (!run.checkpoint || !run.checkpoint->best || fitsTheRun(*run.checkpoint->best)) &&
                (!run.result || !run.result->prediction || fitsTheRun(*run.result->prediction)),
            "the parts of a prediction do not match");
}

} // namespace blindspot
