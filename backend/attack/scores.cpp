#include "attack/scores.h"

#include "core/box_matches.h"
#include "graph/tensor_array.h"

#include <ATen/ops/stack.h>

namespace blindspot {
namespace {

constexpr int64_t LongestPreviewSide = 320;
constexpr int64_t TopCount = 5;

/// One stride serves all axes after the batch, so that maps keep their proportions.
void setClasses(Prediction &prediction, at::Tensor classes) {
    int64_t stride = 1;
    for (int64_t axis = 1; axis < classes.dim(); ++axis)
        stride = std::max(stride, (classes.size(axis) + LongestPreviewSide - 1) / LongestPreviewSide);
    for (int64_t axis = 1; axis < classes.dim(); ++axis)
        classes = classes.slice(axis, 0, std::nullopt, stride);
    prediction.classes = toArray<int32_t>(classes);
    prediction.cellStride = static_cast<int>(stride);
}

/// By class, the sums of `weights` over its cells. Unlike bincount, it does not wait for a GPU.
at::Tensor sumByClass(const at::Tensor &classes, const at::Tensor &weights, int64_t count) {
    return weights.new_zeros({count}).scatter_add_(0, classes.flatten(), weights.flatten());
}

at::Tensor countByClass(const at::Tensor &classes, int64_t count) {
    return sumByClass(classes, classes.new_ones({}, at::kInt).expand({classes.numel()}), count);
}

void countClasses(Score &score, const at::Tensor &classes, const at::Tensor &cleanClasses, int64_t count) {
    const Array<int32_t> counts = toArray<int32_t>(
        at::stack({countByClass(classes, count), sumByClass(classes, classes.eq(cleanClasses).to(at::kInt), count)}));
    const std::span<const int32_t> kept = counts.slice(1).elements();
    score.tally.cells = static_cast<double>(classes.numel());
    score.tally.changedCells = score.tally.cells - std::accumulate(kept.begin(), kept.end(), 0.0);
    score.prediction.changedShare = score.tally.changedCells / score.tally.cells;
    score.prediction.classCells = counts.slice(0);
    score.prediction.classKept = counts.slice(1);
}

/// From above, each cell has the class of its highest point, or NoClass.
void setPointMap(Prediction &prediction, const at::Tensor &classes, const at::Tensor &places) {
    constexpr int64_t Side = 200;
    const Array<int32_t> winners = toArray<int32_t>(classes);
    const Array<double> shares = toArray<double>(places);
    std::vector<int32_t> map(Side * Side, NoClass);
    std::vector<double> highest(map.size(), -HUGE_VAL);
    for (size_t point = 0; point < winners.elements().size(); ++point) {
        const std::span<const double> place = shares.elements().subspan(3 * point, 3);
        if (!std::ranges::all_of(place.first(2), [](double share) { return share >= 0 && share < 1; }))
            continue;
        const size_t cell = static_cast<size_t>(place[0] * Side) * Side + static_cast<size_t>(place[1] * Side);
        if (place[2] > highest[cell]) {
            highest[cell] = place[2];
            map[cell] = winners.data()[point];
        }
    }
    prediction.classes = {{1, Side, Side}, std::move(map)};
}

Detections compareDetections(const QueryBoxes &before, const QueryBoxes &now, int32_t noObject) {
    const BoxMatches matches = matchBoxes(before, now, noObject);
    const int64_t queries = std::ssize(matches.isLost);
    return {queries - std::count(now.classes.data(), now.classes.data() + queries, noObject),
            std::ranges::count(matches.isLost, true), std::ranges::count(matches.isGained, true)};
}

void scoreAgainst(Score &score, const at::Tensor &predicted, const Truth &truth, int64_t classes) {
    const at::Tensor said = predicted.flatten().index_select(0, truth.cells);
    const Array<double> counts =
        toArray<double>(at::stack({countByClass(truth.labels, classes), countByClass(said, classes),
                                   sumByClass(said, said.eq(truth.labels).to(at::kInt), classes)}));
    const auto row = [&](int64_t index) {
        return std::vector(counts.data() + index * classes, counts.data() + (index + 1) * classes);
    };
    score.tally.classTrue = row(0);
    score.tally.classSaid = row(1);
    score.tally.classRight = row(2);
    score.tally.classCounted = truth.isClassScored;
    score.tally.labelledFrames = 1;
    const Prediction figures = score.tally.figures();
    score.prediction.miou = figures.miou;
    score.prediction.miouClasses = figures.miouClasses;
    score.prediction.accuracy = figures.accuracy;
    score.prediction.classIou = figures.classIou;
}

} // namespace

void Score::setLosses(std::vector<double> byRow, double cells) {
    rowLosses = std::move(byRow);
    prediction.loss = std::accumulate(rowLosses.begin(), rowLosses.end(), 0.0);
    tally.lossSum = prediction.loss * cells;
    tally.lossCells = cells;
}

Score describe(const Answer &answer, const Answer &clean, const Truth &truth) {
    const at::Tensor &logProbabilities = answer.logProbabilities;
    const int64_t classCount = logProbabilities.size(1);
    const auto ownRows = [&](const at::Tensor &rows) { return rows.narrow(0, 0, rows.size(0) - truth.fillerRows); };
    Score score;
    Prediction &prediction = score.prediction;
    countClasses(score, ownRows(answer.classes), ownRows(clean.classes), classCount);
    if (answer.boxes.defined()) {
        prediction.classes = toArray<int32_t>(answer.classes.squeeze(1));
        prediction.boxes = toArray<float>(answer.boxes.transpose(1, 2).clone());
        const QueryBoxes before{toArray<int32_t>(ownRows(clean.classes).squeeze(1)),
                                toArray<float>(clean.boxes.transpose(1, 2))};
        prediction.detections = score.tally.detections =
            compareDetections(before, {prediction.classes, prediction.boxes}, static_cast<int32_t>(classCount - 1));
    } else if (truth.pointPlaces.defined()) {
        setPointMap(prediction, answer.classes, truth.pointPlaces);
    } else {
        setClasses(prediction, answer.classes.squeeze(1));
    }
    if (answer.boxes.defined() || logProbabilities.dim() == 2)
        prediction.confidence = toArray<float>(logProbabilities.gather(1, answer.classes).exp().squeeze(1));
    if (logProbabilities.dim() == 2) {
        const auto [likeliest, indices] = logProbabilities.topk(std::min(TopCount, classCount), 1);
        prediction.topClasses = toArray<int32_t>(indices);
        prediction.topConfidence = toArray<float>(likeliest.exp());
    }
    if (truth.labels.defined())
        scoreAgainst(score, answer.classes, truth, classCount);
    return score;
}

} // namespace blindspot
