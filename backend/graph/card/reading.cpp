#include "graph/card/reading.h"

#include "core/text.h"
#include "graph/card/dense_boxes.h"
#include "graph/card/sigmoid_bypass.h"
#include "graph/unsupported.h"

#include <cmath>
#include <set>

namespace blindspot {
namespace {

/// Whether the axis `rows` and the next have the proportions of the model's images.
bool isLikeImages(const Shape &sizes, size_t rows, Extent image) {
    const auto aspect = [](int64_t height, int64_t width) {
        return std::log(static_cast<double>(width) / static_cast<double>(height));
    };
    return std::abs(aspect(sizes[rows], sizes[rows + 1]) - aspect(image.height, image.width)) < 0.1;
}

bool namesAsMany(const OutputCard &card, int64_t size) {
    const int64_t names = std::ssize(card.classes);
    return size == names || (card.threshold && !card.isMasks() && size + 1 == names);
}

std::string offerAxis(size_t axis, const std::string &meaning) {
    return cardWith(R"("class_axis": )" + std::to_string(axis)) + " for " + meaning;
}

std::string classesText(int64_t count) { return std::to_string(count) + " classes"; }

std::string offerDetectors(const Shape &sizes) {
    const bool isV5 = sizes[1] > sizes[2];
    const std::string yolo = sizes.size() != 3 ? ""
                                               : (isV5 ? "; for YOLOv5, " : "; for YOLOv8 or YOLO11, ") +
                                                     cardWith(isV5 ? R"("kind": "boxes", "code": "yolov5")"
                                                                   : R"("kind": "boxes", "code": "yolov8")");
    return yolo + "; for a detector that returns class scores and boxes apart, " + cardWith(R"("kind": "boxes")") +
           R"(, with the "code" "retinanet" or "xyxy" unless its boxes are DETR's)";
}

bool mayHaveViewsSecond(const Shape &sizes, const OutputCard &card, int64_t views) {
    const bool isBirdsEye = card.isBirdsEye() || (sizes.size() == 4 && sizes[2] == sizes[3]);
    return views > 1 && sizes[0] == 1 && sizes[1] == views && !isBirdsEye;
}

bool mayHaveClassesLast(const Shape &sizes, Extent image) {
    if (sizes.size() == 3 || sizes.back() < 2)
        return sizes.back() > 1;
    if (sizes[2] == sizes[3])
        return false;
    if (sizes.size() > 4)
        return sizes[1] == sizes[2] && sizes[1] > sizes[3];
    return !isLikeImages(sizes, 2, image) && (sizes[3] < std::min(sizes[1], sizes[2]) || isLikeImages(sizes, 1, image));
}

/// A card that is as likely to be meant as one with the classes on axis 1, or nothing.
std::string otherReading(const Shape &sizes, const OutputCard &card, const InputShape &input) {
    const auto isNamed = [&](int64_t size) { return namesAsMany(card, size); };
    if (sizes.size() < 3 || sizes[1] == 1 || isNamed(sizes[1]))
        return {};
    if (mayHaveViewsSecond(sizes, card, input.views)) {
        const size_t axis = isNamed(sizes.back()) || (sizes.size() == 4 && sizes[3] < sizes[2]) ? sizes.size() - 1 : 2;
        return offerAxis(axis, classesText(sizes[axis]) + " in each view");
    }
    for (size_t axis = 2; axis < sizes.size(); ++axis) {
        if (isNamed(sizes[axis]))
            return offerAxis(axis, "the " + classesText(sizes[axis]) + " that it names");
    }
    return mayHaveClassesLast(sizes, input.image) ? offerAxis(sizes.size() - 1, classesText(sizes.back())) : "";
}

std::string readAxes(const Shape &sizes, const OutputCard &card, const HeadOutput &read, const InputShape &input) {
    const std::string start = "The output " + formatShape(sizes) + " is taken to have ";
    if (hasViewsBeforeClasses(sizes, card, input) && !read.hasOneLogit)
        return start + classesText(sizes[2]) + " in each view.";
    if (read.hasOneLogit)
        return card.isMasks()
                   ? ""
                   : start + "one logit " +
                         (read.card.isMasks() ? "a cell, for a sigmoid mask." : "an image, for its second class.");
    if (sizes.at(1) == 1 && card.threshold)
        return start + "the logit of class 0, with class 1 below the threshold.";
    const std::string second = classesText(sizes.at(1));
    if (const std::string other = otherReading(sizes, card, input); !other.empty())
        throw UnsupportedModel("returns " + formatShape(sizes) + ", where more than one axis could be the classes; " +
                               "give it the card " + other + ", or " + offerAxis(1, second) +
                               (sizes.size() > 4
                                    ? ""
                                    : "; for one value a cell, " + cardWith(R"("activation": "sigmoid")") + " or " +
                                          cardWith(R"("kind": "depth")") + offerDetectors(sizes)));
    return start + second + " on axis 1.";
}

std::vector<size_t> placesOfBoxes(const OutputCard &card, const std::vector<OutputInfo> &outputs) {
    if (isDenseDetector(card))
        return placesOfDenseBoxes(card, outputs);
    return card.isDetector() ? std::vector{placeOfOutput(card.boxes, outputs)} : std::vector<size_t>();
}

bool isCardsPadding(const Node &node) { return node.module == CardModule && node.is({"constant_pad_nd"}); }

/// Where a head's values come from.
struct Ending {
    Node *computation = nullptr; ///< Null if what is only moved has other readers.
    Node *padding = nullptr;     ///< The card's, which adds a class.
};

/// NoValue if the head's part of the output cannot be told.
ValueId valueOfHead(const Graph &graph, const std::vector<size_t> &producers, size_t head) {
    if (graph.heads.size() == 1 && graph.states.empty())
        return graph.output;
    const size_t join = producers[graph.output];
    return join != NoValue && graph.nodes[join].is({"cat"}) ? graph.nodes[join].inputs().at(head) : NoValue;
}

/// Or adds a detector's boxes, or a class.
bool onlyMoves(const Node &node) {
    return node.is({"permute", "reshape", "flip", "slice", "select"}) ||
           (node.module == CardModule && node.is({"cat", "constant_pad_nd"}));
}

Ending endingOf(Graph &graph, size_t head) {
    const std::vector<size_t> producers = graph.producers();
    const std::vector<int> uses = graph.useCounts();
    Ending ending;
    for (ValueId value = valueOfHead(graph, producers, head);
         value != NoValue && producers[value] != NoValue && uses[value] == 1;) {
        Node &node = graph.nodes[producers[value]];
        if (!onlyMoves(node))
            return {&node, ending.padding};
        if (isCardsPadding(node))
            ending.padding = &node;
        value = node.input();
    }
    return ending;
}

bool isSigmoid(const Node *node) { return node != nullptr && node->is({"sigmoid", "sigmoid_"}); }

std::string subjectOfHead(const std::vector<HeadOutput> &heads, size_t head) {
    return heads.size() > 1 ? "The head " + inQuotes(heads[head].card.name) : "The model";
}

bool takesSigmoids(const HeadOutput &read) { return read.card.isMasks() || read.hasOneLogit || read.card.isBoxes3d(); }

/// A threshold, or an image's one true class, says that the highest score wins.
bool hasOneWinner(const HeadOutput &read, const Frame &frame) {
    return read.card.threshold || (!frame.viewClasses.empty() && read.sizes.size() == 2);
}

Uncovered fromSigmoid(const std::vector<HeadOutput> &heads, size_t head, bool isMeaningKnown) {
    if (isMeaningKnown)
        return {subjectOfHead(heads, head) +
                    " returns probabilities from a sigmoid, so its logits are worked back from them.",
                "sigmoid"};
    throw UnsupportedModel("returns probabilities from a sigmoid" +
                           (heads.size() > 1 ? " in the head " + inQuotes(heads[head].card.name) : "") +
                           "; give it the card " + cardWith(R"("activation": "sigmoid")") +
                           " if its classes may overlap, " + cardWith(R"("scores": "sigmoid")") +
                           " if the highest is its answer, or " + cardWith(R"("scores": "sigmoid", "threshold": 0.5)") +
                           " if there may be none");
}

/// A dense head's scores may share an output, and even a sigmoid, with its boxes. If they stay probabilities, the head
/// works the logits back from them.
Uncovered uncoverDenseLogits(Graph &graph, size_t head, const std::string &subject) {
    const std::vector<size_t> producers = graph.producers();
    for (ValueId value = valueOfHead(graph, producers, head); value != NoValue && producers[value] != NoValue;) {
        const Node &node = graph.nodes[producers[value]];
        if (!onlyMoves(node))
            break;
        if (node.is({"cat"}) && graph[value].rank() == 3) // It joins the scores and the boxes.
            return {bypassSigmoids(graph, producers[value])
                        ? subject + "'s scores end in a sigmoid, so they are read from the logits before that."
                        : ""};
        value = node.input();
    }
    return {};
}

} // namespace

std::string cardWith(const std::string &keys) { return R"({"output": {)" + keys + "}}"; }

bool hasViewsBeforeClasses(const Shape &sizes, const OutputCard &card, const InputShape &input) {
    if (card.classAxis || !card.kind.empty() || card.grid || sizes.size() != 5 || sizes[0] != 1 ||
        sizes[1] != input.views)
        return false;
    if (namesAsMany(card, sizes[1]) != namesAsMany(card, sizes[2]))
        return namesAsMany(card, sizes[2]);
    // A volume is as long as it is wide.
    return !namesAsMany(card, sizes[1]) && sizes[2] != sizes[3] && isLikeImages(sizes, 3, input.image);
}

bool lacksClassAxis(const Shape &sizes, const OutputCard &card, const InputShape &input) {
    if (!card.isMasks() || card.classAxis || card.classes.size() > 1)
        return false;
    return sizes.size() == 1 || sizes.size() == 3 ||
           (sizes.size() == 4 && mayHaveViewsSecond(sizes, card, input.views) && isLikeImages(sizes, 2, input.image));
}

std::string readShapes(const std::vector<OutputInfo> &outputs, const Card &card, const std::vector<HeadOutput> &heads,
                       const InputShape &input) {
    constexpr size_t MostListed = 8;
    std::vector<std::string> sentences;
    std::vector<bool> isRead(outputs.size() + 1);
    for (const HeadOutput &read : heads) {
        const OutputCard &said = card.head(read.card.name);
        const size_t place = placeOfOutput(read.card.logits, outputs);
        isRead[place] = true;
        for (const size_t ofBoxes : placesOfBoxes(said, outputs))
            isRead[ofBoxes] = true;
        for (size_t other = 0; other < outputs.size() && said.isCenterPoint(); ++other)
            isRead[other] = isRead[other] || isCenterPointMap(outputs[other].name);
        if (!said.classAxis && said.isReadByShape())
            sentences.push_back(readAxes(outputs.at(place).sizes, said, read, input));
    }
    for (const ArgumentCard &argument : card.arguments) {
        if (argument.isState())
            isRead[placeOfOutput(argument.output, outputs)] = true;
    }
    const auto textOf = [&](size_t place) {
        const OutputInfo &output = outputs[place];
        const bool hasName = !output.name.empty() && output.name != std::to_string(place);
        return (hasName ? inQuotes(output.name) : std::to_string(place)) + ' ' + formatShape(output.sizes);
    };
    std::vector<std::string> leftOut;
    for (size_t place = 0; place < outputs.size(); ++place) {
        if (!isRead[place])
            leftOut.push_back(textOf(place));
    }
    if (leftOut.size() > MostListed) {
        leftOut[MostListed] = "and " + std::to_string(leftOut.size() - MostListed) + " more";
        leftOut.resize(MostListed + 1);
    }
    if (!leftOut.empty())
        sentences.push_back(
            (heads.size() > 1 || card.output.isCenterPoint()
                 ? "The card's heads are scored"
                 : "Output " + textOf(placeOfOutput(heads.front().card.logits, outputs)) + " is attacked and scored") +
            "; left out: " + joined(leftOut) + ".");
    std::erase(sentences, "");
    return joined(sentences, " ");
}

bool endsInSigmoid(const Graph &graph, size_t head) {
    const std::vector<size_t> producers = graph.producers();
    std::set<ValueId> seen;
    for (std::vector pending{valueOfHead(graph, producers, head)}; !pending.empty();) {
        const ValueId value = pending.back();
        pending.pop_back();
        if (value == NoValue || producers[value] == NoValue)
            return false;
        const Node &node = graph.nodes[producers[value]];
        if (!seen.insert(value).second || isSigmoid(&node))
            continue;
        if (onlyMoves(node) || node.isResizing() || node.is({"mean", "amax"}))
            pending.push_back(node.input());
        else if (node.is({"cat", "stack"}))
            std::ranges::copy(node.inputs(), std::back_inserter(pending));
        else
            return false;
    }
    return true;
}

Uncovered uncoverLogits(Graph &graph, size_t head, const std::string &scores, const Frame &frame) {
    const HeadOutput &read = graph.heads.at(head);
    const OutputCard &card = read.card;
    if (scores == "logits" || !card.hasClasses())
        return {};
    const std::string subject = subjectOfHead(graph.heads, head);
    if (isDenseDetector(card))
        return uncoverDenseLogits(graph, head, subject);
    const auto [last, padding] = endingOf(graph, head);
    const bool isForSigmoid = takesSigmoids(read);
    if (last != nullptr && last->is({"softmax", "_softmax", "special_softmax"}) && scores != "sigmoid") {
        if (isForSigmoid) // Some of a softmax's classes, each against the rest.
            return {subject + " ends in a softmax, so its probabilities are read as those of masks.", "sigmoid"};
        *last = makeNode("aten::log_softmax.int",
                         {last->arguments[0], last->arguments[1], Argument::of(graph[last->output()].dtype)},
                         last->outputs, last->module);
        if (card.threshold && padding != nullptr)
            padding->argument("value") = Argument::of(std::log(*card.threshold));
        return {subject + " ends in a softmax, so its probabilities are read from the logits before that."};
    }
    const bool hasOneClass = scores == "sigmoid" || hasOneWinner(read, frame);
    const bool isWholeHead = read.taskClasses.size() < 2; // Each of several tasks has a sigmoid of its own.
    if (isSigmoid(last) && isWholeHead && (hasOneClass || isForSigmoid) && scores != "softmax") {
        const Shape &sizes = graph[last->output()].sizes;
        *last = makeNode("aten::reshape", {last->arguments[0], Argument::of(sizes)}, last->outputs, last->module);
        return {subject + " ends in a sigmoid, so its probabilities are read from the logits before that" +
                (isForSigmoid ? "." : ", and the highest is its answer.")};
    }
    if (!scores.empty() || !endsInSigmoid(graph, head))
        return {.scores = scores};
    return fromSigmoid(graph.heads, head, isForSigmoid);
}

Uncovered workBackFrom(const std::string &ending, const std::vector<HeadOutput> &heads, size_t head,
                       const Frame &frame) {
    const HeadOutput &read = heads.at(head);
    if (ending.empty() || !read.card.scores.empty() || !read.card.hasClasses() || isDenseDetector(read.card))
        return {};
    if (ending == "sigmoid")
        return fromSigmoid(heads, head, takesSigmoids(read) || hasOneWinner(read, frame));
    return {subjectOfHead(heads, head) +
                " returns probabilities from a softmax, so its logits are worked back from them.",
            takesSigmoids(read) ? "sigmoid" : "softmax"};
}

} // namespace blindspot
