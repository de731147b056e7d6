#include "attack/soundness.h"

#include "core/text.h"
#include "graph/unsupported.h"

#include <algorithm>

namespace blindspot {
namespace {

bool isInTrainingMode(const Node &node) {
    if (node.is({"batch_norm"}))
        return node.literal("training").toBool() && node.tensor("running_mean") != NoValue;
    return node.isRandom() && node.name().find("dropout") != std::string_view::npos;
}

} // namespace

std::vector<Warning> inspectGraph(const Graph &graph) {
    std::vector<Warning> warnings;
    if (const auto node = std::ranges::find_if(graph.nodes, isInTrainingMode); node != graph.nodes.end())
        warnings.push_back({"training-mode", "The model runs " + std::string(node->name()) + " in training mode " +
                                                 placeOf(node->module) + "; call model.eval() before exporting it."});
    if (graph.nodes.back().is({"softmax", "_softmax"}))
        warnings.push_back({"probabilities",
                            "The model returns probabilities, which saturate the loss and make it look "
                            "more robust than it is; export it without its last softmax."});
    return warnings;
}

Array<uint8_t> scorableLabels(const Frame &frame, const Value &logits,
                              const std::function<void(const Event &)> &report) {
    if (frame.labels.empty())
        return {};
    const Shape &map = frame.labels.shape();
    const auto isClass = [&](uint8_t label) { return label < logits.size(1) || label == IgnoredLabel; };
    if (logits.sizes == Shape{1, logits.size(1), map.at(0), map.at(1)} &&
        std::ranges::all_of(frame.labels.elements(), isClass))
        return frame.labels;
    report(Warning{"labels-unused", "The scene's labels, a map of " + formatShape(map) +
                                        ", do not fit the size or the classes of the model's output " +
                                        formatShape(logits.sizes) + ", so there is no mIoU."});
    return {};
}

GradientCheck::GradientCheck(std::vector<std::string> cameras, std::function<void(const Event &)> report)
    : cameras_(std::move(cameras)), report_(std::move(report)) {}

at::Tensor GradientCheck::clean(const at::Tensor &gradient, const SelectedView &view) {
    at::Tensor cleaned = gradient.where(view.mask, 0);
    if (!std::isfinite(cleaned.sum().item<double>())) {
        nonFiniteCount_ += cleaned.numel() - cleaned.isfinite().sum().item<int64_t>();
        cleaned.nan_to_num_(0, 0, 0);
    }
    if (isFirstStep_ && !cleaned.any().item<bool>())
        camerasWithoutGradient_.push_back(cameras_[view.index]);
    return cleaned;
}

void GradientCheck::finishStep() {
    if (nonFiniteCount_ > 0 && !std::exchange(hasWarnedOfNonFinite_, true))
        report_(Warning{"non-finite-gradient",
                        std::to_string(nonFiniteCount_) +
                            " gradient values are infinite or not a number, and are taken as zero."});
    if (std::exchange(isFirstStep_, false) && !camerasWithoutGradient_.empty())
        report_(Warning{"zero-gradient", "The gradient is zero in all selected pixels of " +
                                             joined(camerasWithoutGradient_) + ", so an attack learns nothing there."});
}

} // namespace blindspot
