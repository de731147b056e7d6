#include "attack/scores.h"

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
void countClasses(Prediction &prediction, const at::Tensor &classes, const at::Tensor &cleanClasses, int64_t count) {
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
    const size_t changed = total - std::accumulate(kept.begin(), kept.end(), size_t{0});
    prediction.changedShare = static_cast<double>(changed) / static_cast<double>(total);
    prediction.classCells = {{count}, std::move(cells)};
    prediction.classKept = {{count}, std::move(kept)};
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

/// The ignored class, and those that are neither true nor predicted anywhere, are left out of the mean.
void setIou(Prediction &prediction, const at::Tensor &predicted, const Truth &truth, int64_t classes) {
    const at::Tensor said = predicted.flatten().index_select(0, truth.cells);
    const at::Tensor both = said.masked_select(said.eq(truth.labels)).bincount({}, classes).to(at::kDouble);
    const at::Tensor either = said.bincount({}, classes).add(truth.labels.bincount({}, classes)).sub(both);
    if (truth.ignoredLabel >= 0 && truth.ignoredLabel < classes)
        either[truth.ignoredLabel].zero_();
    prediction.classIou = toArray<float>(both.div(either));
    prediction.miou = both.div(either).masked_select(either.gt(0)).mean().item<double>();
}

} // namespace

Prediction describe(const Answer &answer, const at::Tensor &cleanClasses, const Truth &truth) {
    const at::Tensor &logProbabilities = answer.logProbabilities;
    const int64_t classCount = logProbabilities.size(1);
    Prediction prediction;
    countClasses(prediction, answer.classes, cleanClasses, classCount);
    if (answer.boxes.defined()) {
        prediction.classes = toArray<int32_t>(answer.classes.squeeze(1));
        prediction.boxes = toArray<float>(answer.boxes.transpose(1, 2).clone());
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
        setIou(prediction, answer.classes.cpu(), truth, classCount);
    return prediction;
}

} // namespace blindspot
