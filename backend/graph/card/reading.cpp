#include "graph/card/reading.h"

#include "core/input_geometry.h"
#include "core/text.h"
#include "graph/unsupported.h"

#include <cmath>
#include <ranges>

namespace blindspot {
namespace {

std::string cardWith(const std::string &keys) { return R"({"output": {)" + keys + "}}"; }

std::string offerAxis(size_t axis, const std::string &meaning) {
    return cardWith(R"("class_axis": )" + std::to_string(axis)) + " for " + meaning;
}

std::string classesText(int64_t count) { return std::to_string(count) + " classes"; }

bool mayHaveViewsSecond(const Shape &sizes, const OutputCard &card, int64_t views) {
    const bool isBirdsEye = card.isBirdsEye() || (sizes.size() == 4 && sizes[2] == sizes[3]);
    return views > 1 && sizes[0] == 1 && sizes[1] == views && !isBirdsEye;
}

/// `aspect` is the width of the model's images over their height.
bool mayHaveClassesLast(const Shape &sizes, double aspect) {
    const auto isLikeImages = [&](size_t rows) {
        return std::abs(std::log(static_cast<double>(sizes[rows + 1]) / static_cast<double>(sizes[rows]) / aspect)) <
               0.1;
    };
    if (sizes.size() == 3 || sizes.back() < 2)
        return sizes.back() > 1;
    if (sizes[2] == sizes[3])
        return false;
    if (sizes.size() > 4)
        return sizes[1] == sizes[2] && sizes[1] > sizes[3];
    return !isLikeImages(2) && (sizes[3] < std::min(sizes[1], sizes[2]) || isLikeImages(1));
}

/// A card that is as likely to be meant as one with the classes on axis 1, or nothing.
std::string otherReading(const Shape &sizes, const Card &card, const Frame &frame) {
    const auto isNamed = [names = std::ssize(card.output.classes), &card](int64_t size) {
        return size == names || (card.output.threshold && size + 1 == names);
    };
    if (sizes.size() < 3 || isNamed(sizes[1]))
        return {};
    if (mayHaveViewsSecond(sizes, card.output, std::ssize(frame.cameras))) {
        const size_t axis = isNamed(sizes.back()) || (sizes.size() == 4 && sizes[3] < sizes[2]) ? sizes.size() - 1 : 2;
        return offerAxis(axis, classesText(sizes[axis]) + " in each view");
    }
    for (size_t axis = 2; axis < sizes.size(); ++axis) {
        if (isNamed(sizes[axis]))
            return offerAxis(axis, "the " + classesText(sizes[axis]) + " that it names");
    }
    const auto [height, width] = InputGeometry(card.input, {frame.height(), frame.width()}).padded;
    return mayHaveClassesLast(sizes, static_cast<double>(width) / static_cast<double>(height))
               ? offerAxis(sizes.size() - 1, classesText(sizes.back()))
               : "";
}

std::string readAxes(const Shape &sizes, const Card &card, const Frame &frame) {
    const std::string second = classesText(sizes.at(1));
    if (const std::string other = otherReading(sizes, card, frame); !other.empty())
        throw UnsupportedModel("returns " + formatShape(sizes) + ", where more than one axis could be the classes; " +
                               "give it the card " + other + ", or " + offerAxis(1, second) +
                               (sizes.size() > 4 ? ""
                                                 : "; a detector must return class scores and boxes apart, for " +
                                                       cardWith(R"("kind": "boxes")")));
    return "The output " + formatShape(sizes) + " is taken to have " + second + " on axis 1.";
}

bool isCardsPadding(const Node &node) { return node.module == "(card)" && node.is({"constant_pad_nd"}); }

/// The call that makes the output's values, past those that only move them about or, if it may, blend them.
/// Null if what is only moved has other readers.
Node *lastComputation(Graph &graph, bool mayBlend) {
    const std::vector<size_t> producers = graph.producers();
    const std::vector<int> uses = graph.useCounts();
    for (ValueId value = graph.output; producers[value] != NoValue && (mayBlend || uses[value] == 1);) {
        Node &node = graph.nodes[producers[value]];
        const bool addsBoxesOrClass = isCardsPadding(node) || (node.module == "(card)" && node.is({"cat"}));
        const bool blends = node.isResizing() || node.is({"mean", "amax", "cat", "stack"});
        if (!node.is({"permute", "reshape", "flip", "slice", "select"}) && !addsBoxesOrClass && !(mayBlend && blends))
            return &node;
        value = node.input();
    }
    return nullptr;
}

bool isSigmoid(const Node *node) { return node != nullptr && node->is({"sigmoid", "sigmoid_"}); }

} // namespace

std::string readShapes(const std::vector<OutputShape> &outputs, const Card &card, const Frame &frame) {
    constexpr size_t MostListed = 8;
    const OutputCard &said = card.output;
    std::string taken;
    Shape sizes;
    std::vector<std::string> leftOut;
    for (size_t place = 0; place < outputs.size(); ++place) {
        const OutputShape &output = outputs[place];
        const auto isCalled = [&](const std::string &key) {
            return key == output.name || key == std::to_string(place);
        };
        const bool hasName = !output.name.empty() && output.name != std::to_string(place);
        const std::string text =
            (hasName ? inQuotes(output.name) : std::to_string(place)) + ' ' + formatShape(output.sizes);
        if (taken.empty() && isCalled(said.logits)) {
            taken = text;
            sizes = output.sizes;
        } else if (!said.isBoxes() || !isCalled(said.boxes)) {
            leftOut.push_back(text);
        }
    }
    std::vector<std::string> sentences;
    if (!said.classAxis && (said.kind.empty() || said.kind == "birds-eye"))
        sentences.push_back(readAxes(sizes, card, frame));
    if (leftOut.size() > MostListed) {
        leftOut[MostListed] = "and " + std::to_string(leftOut.size() - MostListed) + " more";
        leftOut.resize(MostListed + 1);
    }
    if (!leftOut.empty())
        sentences.push_back("Output " + taken + " is attacked and scored; left out: " + joined(leftOut) + ".");
    return joined(sentences, " ");
}

std::string uncoverLogits(Graph &graph, const OutputCard &card, const Frame &frame) {
    if (card.scores == "logits" || !card.hasClasses())
        return {};
    Node *last = lastComputation(graph, /*mayBlend=*/false);
    if (last != nullptr && last->is({"softmax", "_softmax", "special_softmax"}) && card.scores != "sigmoid") {
        *last = makeNode("aten::log_softmax.int",
                         {last->arguments[0], last->arguments[1], Argument::of(graph[last->output()].dtype)},
                         last->outputs, last->module);
        if (card.threshold) // The last padding is that of its class.
            std::ranges::find_if(graph.nodes | std::views::reverse, isCardsPadding)->argument("value") =
                Argument::of(std::log(*card.threshold));
        return "The model ends in a softmax, so its probabilities are read from the logits before that.";
    }
    // A threshold, or an image's one true class, says that the highest score wins.
    const bool hasOneClass =
        card.scores == "sigmoid" || card.threshold || (!frame.viewClasses.empty() && graph[graph.output].rank() == 2);
    if (isSigmoid(last) && hasOneClass && card.scores != "softmax") {
        const Shape &sizes = graph[last->output()].sizes;
        *last = makeNode("aten::reshape", {last->arguments[0], Argument::of(sizes)}, last->outputs, last->module);
        return "The model ends in a sigmoid, so its probabilities are read from the logits before that, and the "
               "highest is its answer.";
    }
    if (card.scores.empty() && isSigmoid(lastComputation(graph, /*mayBlend=*/true)))
        throw UnsupportedModel("returns probabilities from a sigmoid, whose classes may overlap; give it the card " +
                               cardWith(R"("scores": "sigmoid")") + " if the highest is its answer, or " +
                               cardWith(R"("scores": "sigmoid", "threshold": 0.5)") + " if there may be none");
    return {};
}

} // namespace blindspot
