#include "graph/card/dense_boxes.h"

#include "core/text.h"
#include "graph/unsupported.h"

#include <ATen/ops/cat.h>

namespace blindspot {
namespace {

constexpr int64_t NumbersOfABox = 4;

[[noreturn]] void rejectDense(const OutputCard &card, const std::string &need) {
    throw UnsupportedModel("but its card's code \"" + card.code + "\" needs " + need);
}

bool isYolo(const OutputCard &card) { return card.code.starts_with("yolo"); }

/// As [views, numbers, anchors], where the model has the numbers on `axis` of the last three. Undefined if it has not.
at::Tensor numbersSecond(const at::Tensor &given, int64_t axis, int64_t views) {
    const at::Tensor tensor = given.dim() == 4 && given.size(0) == 1 ? given.squeeze(0) : given;
    if (tensor.dim() != 3 || tensor.size(0) != views || (axis != 1 && axis != 2))
        return {};
    return axis == 1 ? tensor : tensor.transpose(1, 2);
}

int64_t axisOfScores(const at::Tensor &chosen, const OutputCard &card) {
    if (!card.classAxis)
        return card.code == "yolov8" ? 1 : 2;
    return *card.classAxis + 3 - (*card.classAxis < 0 ? 0 : chosen.dim());
}

/// `others` is how many of the numbers at an anchor are no class's score.
void requireClassCount(const at::Tensor &numbers, int64_t others, const OutputCard &card, const std::string &layout) {
    const int64_t classes = numbers.defined() ? numbers.size(1) - others : 0;
    // Read with its axes swapped, a YOLO would have thousands of classes.
    const bool isSwapped =
        classes > 0 && isYolo(card) && card.classes.empty() && !card.classAxis && numbers.size(1) >= numbers.size(2);
    if (classes < 1 || isSwapped)
        rejectDense(card, layout + R"(; check "code", "logits" and "class_axis")");
    if (!card.classes.empty() && std::ssize(card.classes) != classes)
        rejectDense(card, layout + ", which makes " + std::to_string(classes) + " classes where the card names " +
                              std::to_string(card.classes.size()) + R"(; check "code", "classes" and "class_axis")");
}

/// A box for each of the scores' anchors, shaped as they are. Undefined if there is none.
at::Tensor boxesAt(size_t place, const std::vector<NamedOutput> &outputs, const at::Tensor &scores, bool mayBeShared) {
    if (place >= outputs.size())
        return {};
    at::Tensor boxes = outputs[place].tensor;
    const Shape wanted{scores.size(0), scores.size(2), NumbersOfABox};
    if (mayBeShared && boxes.numel() == wanted[1] * NumbersOfABox && boxes.size(-1) == NumbersOfABox)
        boxes = boxes.reshape({1, wanted[1], NumbersOfABox}).expand(wanted);
    boxes = numbersSecond(boxes, 2, wanted[0]);
    const bool fits = boxes.defined() && boxes.size(1) == NumbersOfABox && boxes.size(2) == wanted[1];
    return fits ? boxes.to(scores.scalar_type()) : at::Tensor();
}

} // namespace

std::vector<size_t> placesOfDenseBoxes(const OutputCard &card, const std::vector<OutputInfo> &outputs) {
    if (isYolo(card))
        return {};
    const size_t boxes = placeOfOutput(card.boxes, outputs);
    if (card.code != "retinanet")
        return {boxes};
    // torchvision makes a list with the same anchors for each image.
    const std::string key = card.anchors.empty() ? "anchors" : card.anchors;
    size_t anchors = std::min(placeOfOutput(key, outputs), placeOfOutput(key + ".0", outputs));
    if (anchors == outputs.size() && card.anchors.empty())
        anchors = placeOfOutput("2", outputs);
    return {boxes, anchors};
}

at::Tensor packDenseBoxes(const at::Tensor &chosen, const std::vector<NamedOutput> &outputs, HeadOutput &read,
                          int64_t views) {
    const OutputCard &card = read.card;
    if (card.scores == "softmax")
        rejectDense(card, "a sigmoid for each class, not a softmax");
    const at::Tensor numbers = numbersSecond(chosen, axisOfScores(chosen, card), views);
    const std::string first = "[" + std::to_string(views) + ", ";
    read.boxNumbers = NumbersOfABox;
    if (isYolo(card)) {
        const bool isV5 = card.code == "yolov5";
        requireClassCount(numbers, NumbersOfABox + (isV5 ? 1 : 0), card,
                          first + (isV5 ? "anchors, 5 + classes]" : "4 + classes, anchors]"));
        return at::cat({numbers.slice(1, NumbersOfABox), numbers.slice(1, 0, NumbersOfABox)}, 1);
    }
    requireClassCount(numbers, 0, card, "scores as " + first + "anchors, classes]");
    Tensors parts{numbers};
    for (const size_t place : placesOfDenseBoxes(card, infoOf(outputs))) {
        const bool areAnchors = parts.size() == 2;
        if (!parts.emplace_back(boxesAt(place, outputs, numbers, areAnchors)).defined())
            rejectDense(card, (areAnchors ? "the anchors' corners as [" : "boxes as " + first) +
                                  std::to_string(numbers.size(2)) + ", 4]; pick that output with " +
                                  (areAnchors ? R"("anchors")" : R"("boxes")"));
    }
    read.boxNumbers *= std::ssize(parts) - 1;
    return at::cat(parts, 1);
}

} // namespace blindspot
