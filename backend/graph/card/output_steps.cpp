#include "core/text.h"
#include "graph/card/box3d_steps.h"
#include "graph/card/dense_boxes.h"
#include "graph/card/grid.h"
#include "graph/card/reading.h"
#include "graph/card/steps.h"

#include "graph/unsupported.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>

#include <cfloat>
#include <cmath>

namespace blindspot {
namespace {

std::string describe(const at::Tensor &tensor) {
    return c10::toString(tensor.scalar_type()) + (" " + formatShape(tensor.sizes()));
}

/// Undefined if there is none.
at::Tensor outputCalled(const std::string &key, const std::vector<NamedOutput> &outputs) {
    const size_t place = placeOfOutput(key, infoOf(outputs));
    return place < outputs.size() ? outputs[place].tensor : at::Tensor();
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
at::Tensor withClassesSecond(const at::Tensor &logits, const OutputCard &card, const InputShape &input) {
    const int64_t views = input.views;
    if (lacksClassAxis(logits.sizes().vec(), card, input))
        return (logits.dim() == 4 ? logits.squeeze(0) : logits).unsqueeze(1);
    const bool hasPointsSecond = card.isPoints() && logits.dim() > 1 && logits.size(1) == input.points;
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
                               "boxes as [views, queries, 4], or a dense head's \"code\": \"yolov5\", \"yolov8\", "
                               "\"retinanet\" or \"xyxy\"");
    return at::cat({logits, boxes.to(logits.scalar_type()).transpose(1, 2)}, 1);
}

/// Reads one head.
class HeadReader {
public:
    HeadReader(const std::vector<NamedOutput> &outputs, OutputCard card, const InputShape &input)
        : read{std::move(card)}, outputs_(outputs), input_(input) {}

    at::Tensor tensor() {
        const OutputCard &card = read.card;
        if (card.isBoxes3d())
            return boxes3d();
        const at::Tensor chosen = outputCalled(card.logits, outputs_);
        if (!chosen.defined())
            reject("and none of them is the " + inQuotes(card.logits) + " that its card's " +
                   (card.name.empty() ? "output.logits names"
                                      : "head " + inQuotes(card.name) + R"( reads; give that head "logits")"));
        if (!chosen.is_floating_point() || chosen.numel() == 0)
            rejectAsLogits();
        if (card.isLoss())
            return chosen.mean().reshape({1, 1});
        if (isDenseDetector(card))
            return denseBoxes(chosen);
        if (card.isDepth())
            return depth(chosen);
        if (card.isTrajectory())
            return trajectory(chosen);
        if (!card.hasClasses())
            return chosen.dim() < 2 ? chosen.reshape({1, -1}) : chosen;
        return placed(logits(chosen));
    }

    HeadOutput read;

private:
    [[noreturn]] void reject(const std::string &need) const {
        throw UnsupportedModel("returns " + listOf(outputs_) + ", " + need);
    }

    [[noreturn]] void rejectAsLogits() const {
        reject("where floating-point logits are needed; in its card, output.logits picks the output, output.class_axis "
               "its axis, and the kind \"loss\" takes a loss of its own");
    }

    at::Tensor boxes3d() try {
        const auto [scores, codes, taskClasses] = findBoxes3d(outputs_, read.card);
        read.boxNumbers = codes.size(1);
        read.taskClasses = taskClasses;
        return at::cat({asLogits(scores, read.card), codes}, 1);
    } catch (const UnsupportedModel &need) {
        reject(need.what());
    }

    at::Tensor denseBoxes(const at::Tensor &chosen) try {
        return packDenseBoxes(chosen, outputs_, read, input_.views);
    } catch (const UnsupportedModel &need) {
        reject(need.what());
    }

    at::Tensor depth(const at::Tensor &values) const {
        const bool isBatched = values.dim() > 3 && values.size(0) == 1;
        for (const at::Tensor &maps : {values, isBatched ? values.squeeze(0) : values}) {
            if (maps.dim() == 3 && maps.size(0) == input_.views)
                return maps.unsqueeze(1);
            if (maps.dim() == 4 && maps.size(0) == input_.views && (maps.size(1) == 1 || maps.size(3) == 1))
                return maps.size(1) == 1 ? maps : maps.movedim(3, 1);
        }
        reject("but its card's kind \"depth\" needs [" + std::to_string(input_.views) +
               ", 1, height, width]; pick that output with \"logits\", or take the card " +
               cardWith(R"("kind": "features")"));
    }

    at::Tensor trajectory(const at::Tensor &values) const {
        if (values.dim() < 2 || values.size(-1) < 2 || values.size(-1) * values.size(-2) != values.numel())
            reject(
                R"(but its card's kind "trajectory" needs one plan, as [1, waypoints, 2]; pick that output with "logits", or take the card )" +
                cardWith(R"("kind": "features")"));
        return values.reshape({1, values.size(-2), values.size(-1)}).slice(2, 0, 2).transpose(1, 2);
    }

    at::Tensor logits(const at::Tensor &scores) {
        OutputCard &card = read.card;
        if (hasViewsBeforeClasses(scores.sizes().vec(), card, input_))
            card.classAxis = 2;
        at::Tensor logits = withClassesSecond(asLogits(scores, card), card, input_);
        if (!logits.defined())
            rejectAsLogits();
        Shape padding(static_cast<size_t>(2 * (logits.dim() - 1)));
        // A threshold adds a last class to an image's logit, and to a cell's if the card names both.
        const bool addsClass = card.threshold && !card.isMasks() && (logits.dim() == 2 || card.classes.size() == 2);
        read.hasOneLogit = logits.size(1) == 1 && card.isReadByShape() && card.activation != "softmax" && !addsClass;
        if (read.hasOneLogit && logits.dim() == 2 && card.classes.size() != 1 && !card.threshold) {
            // An image's one logit chooses between two classes, and so has an accuracy.
            card.activation.clear();
            padding.front() = 1;
            return at::constant_pad_nd(logits, padding);
        }
        if (read.hasOneLogit)
            card.activation = "sigmoid";
        if (card.isMasks() && !card.classes.empty() && std::ssize(card.classes) != logits.size(1))
            reject("where " + formatShape(scores.sizes()) + " holds " +
                   counted(static_cast<size_t>(logits.size(1)), "mask") + ", but its card's \"classes\" name " +
                   std::to_string(card.classes.size()) + "; give one name for each mask, or the right \"class_axis\"");
        if (card.threshold && !card.isMasks()) {
            padding.back() = 1;
            return at::constant_pad_nd(
                logits, padding, std::log(*card.threshold / (card.scores == "softmax" ? 1 : 1 - *card.threshold)));
        }
        if (logits.size(1) < 2 && !card.isMasks())
            reject("where logits with two or more classes are needed; for one logit a cell, take the card " +
                   cardWith(R"("activation": "sigmoid")"));
        return logits;
    }

    at::Tensor placed(const at::Tensor &logits) {
        const OutputCard &card = read.card;
        if (card.isPoints() && input_.points == 0)
            throw UnsupportedModel(
                "labels lidar points, but this frame has none; give a nuScenes data root as the scene");
        if (card.isPoints() && logits.size(2) != input_.points)
            reject("but its card's kind \"points\" needs logits for each of the frame's " +
                   std::to_string(input_.points) + " points");
        if (card.isBoxes()) {
            read.boxNumbers = 4;
            return withBoxes(logits, outputs_, card, input_.views);
        }
        if (!card.grid || card.isPoints())
            return logits;
        if (logits.dim() != 2 + std::ssize(card.grid->axes))
            reject("but its card's grid needs a batch, the classes and the axes " + inQuotes(card.grid->axes));
        return facingUp(logits, *card.grid);
    }

    const std::vector<NamedOutput> &outputs_;
    const InputShape &input_;
};

} // namespace

std::vector<OutputInfo> infoOf(const std::vector<NamedOutput> &outputs) {
    std::vector<OutputInfo> infos;
    infos.reserve(outputs.size());
    for (const auto &[name, tensor] : outputs)
        infos.push_back({name, tensor.sizes().vec(), tensor.is_floating_point()});
    return infos;
}

at::Tensor nextState(const std::vector<NamedOutput> &outputs, const ArgumentCard &state, at::IntArrayRef sizes) {
    const auto longAxes = [](at::IntArrayRef all) {
        Shape kept = all.vec();
        std::erase(kept, 1);
        return kept;
    };
    const at::Tensor next = outputCalled(state.output, outputs);
    if (!next.defined() || longAxes(next.sizes()) != longAxes(sizes))
        throw UnsupportedModel("returns " + listOf(outputs) + ", but its card's state needs the output " +
                               inQuotes(state.output) + " as " + formatShape(sizes));
    return next.detach().reshape(sizes);
}

at::Tensor packedHeads(const std::vector<NamedOutput> &outputs, const Card &card, const InputShape &input,
                       const Tensors &states, std::vector<HeadOutput> &heads) {
    const std::vector<OutputInfo> infos = infoOf(outputs);
    std::vector<OutputCard> cards = card.heads();
    if (card.output.kind == EveryOutput) {
        cards.clear();
        for (size_t place = 0; place < infos.size(); ++place) {
            if (infos[place].isFloat && elementCount(infos[place].sizes) > 0)
                cards.push_back({.kind = "features", .logits = std::to_string(place)});
        }
        cards.resize(std::max<size_t>(cards.size(), 1)); // For its refusal.
    }
    heads.clear();
    Tensors parts;
    for (OutputCard &head : cards) {
        head.logits = outputKeyOf(head, heads.size(), infos);
        HeadReader reader(outputs, std::move(head), input);
        parts.push_back(reader.tensor());
        heads.emplace_back(reader.read).sizes = parts.back().sizes().vec();
    }
    parts.insert(parts.end(), states.begin(), states.end());
    if (parts.size() == 1)
        return parts.front();
    const bool areByView = std::ranges::all_of(
        parts, [&](const at::Tensor &part) { return part.dim() > 0 && part.size(0) == input.views; });
    for (size_t head = 0; head < parts.size(); ++head) {
        const auto flat = [&](const at::Tensor &part) { return part.reshape({areByView ? input.views : 1, -1}); };
        at::Tensor &part = parts[head];
        const int64_t boxes = head < heads.size() ? heads[head].boxNumbers : 0;
        part = boxes > 0 ? at::cat({flat(part.slice(1, 0, -boxes)), flat(part.slice(1, -boxes))}, 1) : flat(part);
    }
    return at::cat(parts, 1);
}

} // namespace blindspot
