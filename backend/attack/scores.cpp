#include "attack/scores.h"

#include "attack/detections.h"
#include "graph/tensor_array.h"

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

/// Counted on the host in one pass, with no tensor of the output's size.
void countClasses(Score &score, const at::Tensor &classes, const at::Tensor &cleanClasses, int64_t count) {
    const Array<int64_t> now = toArray<int64_t>(classes);
    const Array<int64_t> before = toArray<int64_t>(cleanClasses);
    std::vector<int32_t> cells(static_cast<size_t>(count));
    std::vector<int32_t> kept(cells.size());
    const size_t total = now.elements().size();
    for (size_t cell = 0; cell < total; ++cell) {
        const auto winner = static_cast<size_t>(now.data()[cell]);
        ++cells[winner];
        kept[winner] += now.data()[cell] == before.data()[cell] ? 1 : 0;
    }
    score.tally.cells = static_cast<double>(total);
    score.tally.changedCells = score.tally.cells - std::accumulate(kept.begin(), kept.end(), 0.0);
    score.prediction.changedShare = score.tally.changedCells / score.tally.cells;
    score.prediction.classCells = {{count}, std::move(cells)};
    score.prediction.classKept = {{count}, std::move(kept)};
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

/// The ignored class is true nowhere, and saying it only costs the true one.
void scoreAgainst(Score &score, const at::Tensor &predicted, const Truth &truth, int64_t classes) {
    const auto byClass = [&](const at::Tensor &cells) {
        const Array<double> counts = toArray<double>(cells.bincount({}, classes));
        return std::vector(counts.elements().begin(), counts.elements().end());
    };
    const at::Tensor said = predicted.flatten().index_select(0, truth.cells);
    score.tally.classTrue = byClass(truth.labels);
    score.tally.classSaid = byClass(said);
    score.tally.classRight = byClass(said.masked_select(said.eq(truth.labels)));
    if (truth.ignoredLabel >= 0 && truth.ignoredLabel < classes)
        score.tally.classSaid[static_cast<size_t>(truth.ignoredLabel)] = 0;
    const Prediction figures = score.tally.figures();
    score.prediction.miou = figures.miou;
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
        const Boxes before{toArray<int32_t>(ownRows(clean.classes).squeeze(1)),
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
        scoreAgainst(score, answer.classes.cpu(), truth, classCount);
    return score;
}

} // namespace blindspot
