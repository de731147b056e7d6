#include "protocol/scores.h"

namespace blindspot {
namespace {

void addTo(std::vector<double> &sums, const std::vector<double> &more) {
    sums.resize(std::max(sums.size(), more.size()));
    std::ranges::transform(more, sums, sums.begin(), std::plus<>());
}

double sumOf(const std::vector<double> &numbers) { return std::accumulate(numbers.begin(), numbers.end(), 0.0); }

void setClassFigures(Prediction &prediction, const Tally &tally) {
    const size_t count = std::min({tally.classTrue.size(), tally.classSaid.size(), tally.classRight.size()});
    std::vector<float> ious;
    double iouSum = 0;
    int present = 0;
    for (size_t index = 0; index < count; ++index) {
        const double either = tally.classTrue[index] + tally.classSaid[index] - tally.classRight[index];
        // Format 2 did not keep which classes count, and took those of each prediction.
        const bool counts = index < tally.classCounted.size() ? tally.classCounted[index] > 0 : either > 0;
        const double iou = either > 0 ? tally.classRight[index] / either : 0;
        ious.push_back(counts ? static_cast<float>(iou) : NAN);
        iouSum += counts ? iou : 0;
        present += counts ? 1 : 0;
    }
    if (sumOf(tally.classTrue) == 0)
        return;
    if (present > 0)
        prediction.miou = iouSum / present;
    prediction.miouClasses = present;
    prediction.accuracy = sumOf(tally.classRight) / sumOf(tally.classTrue);
    prediction.classIou = {{static_cast<int64_t>(count)}, std::move(ious)};
}

} // namespace

Prediction Prediction::figures() const {
    return {.loss = loss,
            .changedShare = changedShare,
            .miou = miou,
            .accuracy = accuracy,
            .detections = detections,
            .size = size,
            .miouClasses = miouClasses,
            .isAgainstLabels = isAgainstLabels};
}

Prediction Prediction::figuresByClass() const {
    Prediction kept = figures();
    kept.classCells = classCells.copy();
    kept.classKept = classKept.copy();
    kept.classIou = classIou.copy();
    return kept;
}

Tally &Tally::operator+=(const Tally &other) {
    frames += other.frames;
    fooledFrames += other.fooledFrames;
    lossSum += other.lossSum;
    lossCells += other.lossCells;
    cells += other.cells;
    changedCells += other.changedCells;
    addTo(classTrue, other.classTrue);
    addTo(classSaid, other.classSaid);
    addTo(classRight, other.classRight);
    addTo(classCounted, other.classCounted);
    labelledFrames += other.labelledFrames;
    framesAgainstLabels += other.framesAgainstLabels;
    if (const std::optional<Detections> &more = other.detections) {
        const Detections own = detections.value_or(Detections{});
        detections = {own.found + more->found, own.lost + more->lost, own.gained + more->gained};
    }
    if (const std::optional<PerturbationSize> &more = other.size) {
        const PerturbationSize own = size.value_or(PerturbationSize{.values = 0});
        size = {std::max(own.linf, more->linf), std::hypot(own.l2, more->l2), own.values + more->values};
    }
    return *this;
}

CurvePoint &CurvePoint::operator+=(const CurvePoint &other) {
    clean += other.clean;
    attacked += other.attacked;
    noise += other.noise;
    return *this;
}

Prediction Tally::figures() const {
    Prediction prediction{.loss = lossSum / lossCells,
                          .changedShare = cells > 0 ? changedCells / cells : NAN,
                          .detections = detections,
                          .isAgainstLabels = framesAgainstLabels > 0};
    setClassFigures(prediction, *this);
    if (size)
        prediction.size = {size->linf, size->l2 / std::sqrt(frames), size->values / frames};
    return prediction;
}

} // namespace blindspot
