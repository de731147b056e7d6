#include "attack/scores.h"

#include "attack/tensor_array.h"
#include "core/frame.h"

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

/// Classes in neither tensor, and ignored cells, are left out of the mean.
void setIou(Prediction &prediction, const at::Tensor &predicted, const at::Tensor &labels, int64_t classes) {
    const at::Tensor isScored = labels.flatten().ne(IgnoredLabel);
    const at::Tensor said = predicted.flatten().masked_select(isScored);
    const at::Tensor truth = labels.flatten().masked_select(isScored).to(at::kLong);
    if (truth.numel() == 0)
        return;
    const at::Tensor both = said.masked_select(said.eq(truth)).bincount({}, classes).to(at::kDouble);
    const at::Tensor either = said.bincount({}, classes).add(truth.bincount({}, classes)).sub(both);
    prediction.classIou = toArray<float>(both.div(either));
    prediction.miou = both.div(either).masked_select(either.gt(0)).mean().item<double>();
}

} // namespace

Prediction describe(const Answer &answer, const at::Tensor &cleanClasses, const at::Tensor &labels) {
    const at::Tensor &logProbabilities = answer.logProbabilities;
    const int64_t classCount = logProbabilities.size(1);
    Prediction prediction;
    countClasses(prediction, answer.classes, cleanClasses, classCount);
    if (answer.boxes.defined()) {
        prediction.classes = toArray<int32_t>(answer.classes.squeeze(1));
        prediction.boxes = toArray<float>(answer.boxes.transpose(1, 2).clone());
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
    if (labels.defined())
        setIou(prediction, answer.classes.cpu(), labels, classCount);
    return prediction;
}

} // namespace blindspot
