#include "attack/heads/class_scores.h"

#include "graph/tensor_array.h"

#include <ATen/ops/stack.h>

namespace blindspot {
namespace {

constexpr int64_t LongestPreviewSide = 320;
constexpr int64_t TopCount = 5;

/// By class, the sums of `weights` over its cells. Unlike bincount, it does not wait for a GPU.
at::Tensor sumByClass(const at::Tensor &classes, const at::Tensor &weights, int64_t count) {
    return weights.new_zeros({count}).scatter_add_(0, classes.flatten(), weights.flatten());
}

at::Tensor countByClass(const at::Tensor &classes, int64_t count) {
    return sumByClass(classes, classes.new_ones({}, at::kInt).expand({classes.numel()}), count);
}

} // namespace

void scoreAgainstLabels(Score &score, const at::Tensor &said, const Truth &truth, int64_t classes) {
    const Array<double> counts =
        toArray<double>(at::stack({countByClass(truth.labels, classes), countByClass(said, classes),
                                   sumByClass(said, said.eq(truth.labels).to(at::kInt), classes)}));
    const auto row = [&](int64_t index) {
        return std::vector(counts.data() + index * classes, counts.data() + (index + 1) * classes);
    };
    score.tally.byClass = {{total::ClassTrue, row(0)},
                           {total::ClassPredicted, row(1)},
                           {total::ClassRight, row(2)},
                           {total::ClassScored, truth.isClassScored}};
    score.tally.totals[total::LabelledFrames] = 1;
}

void countClasses(Score &score, const at::Tensor &classes, const at::Tensor &cleanClasses, const Truth &truth,
                  int64_t classCount) {
    const at::Tensor now = truth.withoutFillers(classes);
    const at::Tensor isKept = now.eq(truth.withoutFillers(cleanClasses)).to(at::kInt);
    const Array<int32_t> counts =
        toArray<int32_t>(at::stack({countByClass(now, classCount), sumByClass(now, isKept, classCount)}));
    score.prediction.classCells = counts.slice(0);
    score.prediction.classKept = counts.slice(1);
    const std::span<const int32_t> kept = score.prediction.classKept.elements();
    const auto cells = static_cast<double>(now.numel());
    score.tally.totals[total::Cells] = cells;
    score.tally.totals[total::ChangedCells] = cells - std::accumulate(kept.begin(), kept.end(), 0.0);
}

at::Tensor thinned(at::Tensor maps, Prediction &prediction) {
    int64_t stride = 1;
    for (int64_t axis = 1; axis < maps.dim(); ++axis)
        stride = std::max(stride, (maps.size(axis) + LongestPreviewSide - 1) / LongestPreviewSide);
    for (int64_t axis = 1; axis < maps.dim(); ++axis)
        maps = maps.slice(axis, 0, std::nullopt, stride);
    prediction.cellStride = static_cast<int>(stride);
    return maps;
}

void setClassMap(Prediction &prediction, const at::Tensor &classes) {
    prediction.classes = toArray<int32_t>(thinned(classes, prediction));
}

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

void setLikeliestClasses(Prediction &prediction, const at::Tensor &classes, const at::Tensor &logProbabilities) {
    const auto [likeliest, indices] = logProbabilities.topk(std::min(TopCount, logProbabilities.size(1)), 1);
    prediction.confidence = toArray<float>(logProbabilities.gather(1, classes).exp().squeeze(1));
    prediction.topClasses = toArray<int32_t>(indices);
    prediction.topConfidence = toArray<float>(likeliest.exp());
}

} // namespace blindspot
