#include "attack/objective.h"

#include "attack/tensor_array.h"
#include "core/frame.h"

namespace blindspot {
namespace {

constexpr int64_t LongestPreviewSide = 320;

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

} // namespace

Objective::Objective(const Array<uint8_t> &labels) : labels_(labels.empty() ? at::Tensor() : toTensor(labels)) {}

Prediction Objective::evaluate(const at::Tensor &logits, at::Tensor *gradient) {
    const at::Tensor classes = std::get<1>(logits.max(1, /*keepdim=*/true));
    if (!cleanClasses_.defined())
        cleanClasses_ = classes;
    const at::Tensor logProbabilities = logits.log_softmax(1, at::promoteTypes(logits.scalar_type(), at::kFloat));
    const auto cells = static_cast<double>(classes.numel());

    Prediction prediction;
    prediction.loss = 0 - logProbabilities.gather(1, cleanClasses_).sum(at::kDouble).item<double>() / cells;
    prediction.changedShare = classes.ne(cleanClasses_).sum().item<double>() / cells;
    setClasses(prediction, classes.squeeze(1));
    if (logits.dim() == 2)
        prediction.confidence = toArray<float>(logProbabilities.gather(1, classes).exp().squeeze(1));
    if (labels_.defined())
        prediction.miou = meanIou(classes.cpu(), labels_, logits.size(1));
    if (gradient != nullptr)
        *gradient = logProbabilities.exp_().scatter_(1, cleanClasses_, -1, "add").div_(cells).to(logits.scalar_type());
    return prediction;
}

std::optional<double> meanIou(const at::Tensor &predicted, const at::Tensor &labels, int64_t classes) {
    const at::Tensor isScored = labels.flatten().ne(IgnoredLabel);
    const at::Tensor said = predicted.flatten().masked_select(isScored);
    const at::Tensor truth = labels.flatten().masked_select(isScored).to(at::kLong);
    if (truth.numel() == 0)
        return {};
    const at::Tensor both = said.masked_select(said.eq(truth)).bincount({}, classes).to(at::kDouble);
    const at::Tensor either = said.bincount({}, classes).add(truth.bincount({}, classes)).sub(both);
    return both.div(either).masked_select(either.gt(0)).mean().item<double>();
}

} // namespace blindspot
