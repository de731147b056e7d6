#include "core/text.h"
#include "graph/card/steps.h"
#include "graph/tensor_array.h"
#include "graph/unsupported.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/stack.h>

#include <cfloat>
#include <cmath>

namespace blindspot {
namespace {

std::string describe(const at::Tensor &tensor) {
    return c10::toString(tensor.scalar_type()) + (" " + formatShape(tensor.sizes()));
}

/// Undefined if there is none.
at::Tensor outputCalled(const std::string &key, const std::vector<NamedOutput> &outputs) {
    for (size_t place = 0; place < outputs.size(); ++place) {
        if (key == std::to_string(place))
            return outputs[place].tensor;
    }
    const auto named = std::ranges::find(outputs, key, &NamedOutput::name);
    return named != outputs.end() ? named->tensor : at::Tensor();
}

std::string listOf(const std::vector<NamedOutput> &outputs) {
    constexpr size_t MostListed = 8;
    std::vector<std::string> parts;
    for (size_t place = 0; place < std::min(outputs.size(), MostListed); ++place) {
        const std::string &name = outputs[place].name;
        const bool hasName = !name.empty() && name != std::to_string(place);
        parts.push_back((hasName ? inQuotes(name) + " " : "") + describe(outputs[place].tensor));
    }
    return parts.empty() ? "no tensor" : joined(parts) + (outputs.size() > MostListed ? " and more" : "");
}

/// Drops the batch axis of [1, views, ...].
at::Tensor byView(const at::Tensor &tensor, int64_t views) {
    return tensor.dim() > 2 && tensor.size(0) == 1 && tensor.size(1) == views ? tensor.squeeze(0) : tensor;
}

/// Undefined if they have no such axis.
at::Tensor withClassesSecond(const at::Tensor &logits, const OutputCard &card, const Frame &frame) {
    const int64_t views = std::ssize(frame.cameras);
    const bool hasPointsSecond =
        card.isPoints() && logits.dim() > 1 && !frame.points.empty() && logits.size(1) == frame.points.shape()[0];
    if (logits.dim() == 1 && card.classAxis)
        return logits.unsqueeze(0);
    int64_t axis = card.classAxis.value_or(card.isBoxes() ? -1 : (hasPointsSecond ? (logits.dim() == 2 ? 0 : -1) : 1));
    axis += axis < 0 ? logits.dim() : 0;
    if (axis < 0 || axis >= logits.dim())
        return {};
    if (card.isPoints())
        return logits.movedim(axis, 0).reshape({1, logits.size(axis), -1});
    if (axis == 0)
        return logits.unsqueeze(0);
    const bool mayHaveViews = axis > 1 && !card.isBirdsEye() && (!card.isBoxes() || logits.dim() == 4);
    const at::Tensor maps = mayHaveViews ? byView(logits, views) : logits;
    axis -= logits.dim() - maps.dim();
    return axis == 1 ? maps : maps.movedim(axis, 1);
}

/// Probabilities that have rounded to 0 or 1 are taken for the nearest that have not.
at::Tensor asLogits(const at::Tensor &scores, const OutputCard &card) {
    if (card.scores != "softmax" && card.scores != "sigmoid")
        return scores;
    const at::Tensor logs = scores.add(FLT_MIN).log();
    return card.scores == "softmax" ? logs : logs.sub(scores.neg().add(1).add(FLT_EPSILON / 4).log());
}

/// The engine hands over one output, so the boxes travel in it.
at::Tensor withBoxes(const at::Tensor &logits, const std::vector<NamedOutput> &outputs, const OutputCard &card,
                     int64_t views) {
    at::Tensor boxes = outputCalled(card.boxes, outputs);
    if (boxes.defined() && boxes.dim() == 4)
        boxes = byView(boxes, views);
    if (!boxes.defined() || logits.dim() != 3 || logits.size(0) != views ||
        boxes.sizes() != at::IntArrayRef{views, logits.size(2), 4})
        throw UnsupportedModel("returns " + listOf(outputs) +
                               ", but its card's kind \"boxes\" needs logits as [views, queries, classes] and "
                               "boxes as [views, queries, 4]");
    return at::cat({logits, boxes.detach().to(logits.scalar_type()).transpose(1, 2)}, 1);
}

} // namespace

at::Tensor logitsAmong(const std::vector<NamedOutput> &outputs, const OutputCard &card, const Frame &frame) {
    const at::Tensor chosen = outputCalled(card.logits, outputs);
    const auto reject = [&](const std::string &need) {
        throw UnsupportedModel("returns " + listOf(outputs) + ", " + need);
    };
    if (!chosen.defined())
        reject("and none of them is the " + inQuotes(card.logits) + " that its card's output.logits names");
    const bool isFraction = chosen.is_floating_point() && chosen.numel() > 0;
    if (card.isLoss() && isFraction)
        return chosen.mean().reshape({1, 1});
    if (!card.hasClasses() && isFraction)
        return chosen.dim() < 2 ? chosen.reshape({1, -1}) : chosen;
    const int64_t views = std::ssize(frame.cameras);
    at::Tensor logits = isFraction ? withClassesSecond(asLogits(chosen, card), card, frame) : at::Tensor();
    if (logits.defined() && card.threshold) {
        Shape padding(static_cast<size_t>(2 * (logits.dim() - 1)));
        padding.back() = 1;
        logits = at::constant_pad_nd(logits, padding,
                                     std::log(*card.threshold / (card.scores == "softmax" ? 1 : 1 - *card.threshold)));
    }
    if (!logits.defined() || logits.size(1) < 2)
        reject("where floating-point logits with two or more classes are needed; in its card, output.logits picks "
               "the output, output.class_axis its axis, and the kind \"loss\" takes a loss of its own");
    if (card.isPoints() && frame.points.empty())
        throw UnsupportedModel("labels lidar points, but this frame has none; give a nuScenes data root as the scene");
    if (card.isPoints() && logits.size(2) != frame.points.shape()[0])
        reject("but its card's kind \"points\" needs logits for each of the frame's " +
               std::to_string(frame.points.shape()[0]) + " points");
    if (card.isBoxes())
        return withBoxes(logits, outputs, card, views);
    if (!card.grid || card.isPoints())
        return logits;
    if (logits.dim() != 2 + std::ssize(card.grid->axes))
        reject("but its card's grid needs a batch, the classes and the axes " + inQuotes(card.grid->axes));
    return facingUp(logits, *card.grid);
}

at::Tensor facingUp(const at::Tensor &cells, const GridCard &grid) {
    // The lidar has x to the right and y ahead; the car has x ahead and y to the left.
    const bool isEgo = grid.frame == "ego";
    Shape order{0, 1};
    for (const char axis : std::string_view(isEgo ? "xyz" : "yxz").substr(0, grid.axes.size()))
        order.push_back(2 + static_cast<int64_t>(grid.axes.find(axis)));
    return cells.permute(order).flip(isEgo ? Shape{2, 3} : Shape{2});
}

at::Tensor placesInGrid(const Frame &frame, const GridCard &grid) {
    const bool isEgo = grid.frame == "ego";
    at::Tensor points = toTensor(frame.points).narrow(1, 0, 3).to(at::kDouble);
    if (isEgo && !frame.calibration.empty()) {
        const at::Tensor toEgo = toTensor(frame.calibration.lidarToEgo).narrow(0, 0, 3);
        points = points.matmul(toEgo.narrow(1, 0, 3).t()).add(toEgo.select(1, 3));
    }
    const auto share = [&](size_t axis) {
        const double least = grid.range.at(axis);
        return points.select(1, static_cast<int64_t>(axis)).sub(least).div(grid.range.at(axis + 3) - least);
    };
    const auto reversed = [&](size_t axis) { return share(axis).neg().add(1); };
    return at::stack({reversed(isEgo ? 0 : 1), isEgo ? reversed(1) : share(0), share(2)}, 1);
}

} // namespace blindspot
