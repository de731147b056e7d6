#include "graph/model.h"

#include "core/errors.h"
#include "core/text.h"
#include "graph/passes.h"
#include "graph/pt2_reader.h"
#include "graph/unsupported.h"

#include <ATen/ops/tensor.h>

namespace blindspot {
namespace {

constexpr const char *CardModule = "(card)";

/// [views, 3, height, width] as the model must take them, after the card's padding.
Shape checkInput(const Value &input, const InputCard &card, FrameSize frame) {
    const Shape padded = card.padTo.empty() ? Shape{frame.height, frame.width} : card.padTo;
    const auto size = [](int64_t width, int64_t height) {
        return std::to_string(width) + "x" + std::to_string(height);
    };
    if (padded[0] < frame.height || padded[1] < frame.width)
        throw UnsupportedModel("has a card whose pad_to, " + formatShape(padded) + ", is smaller than the scene's " +
                               size(frame.width, frame.height) + " images");
    const Shape batch{frame.views, 3, padded[0], padded[1]};
    const Shape rig{1, frame.views, 3, padded[0], padded[1]};
    if (input.sizes != batch && input.sizes != rig)
        throw UnsupportedModel("takes " + formatShape(input.sizes) + ", but the scene's " +
                               std::to_string(frame.views) + " views of " + size(frame.width, frame.height) +
                               " need a model exported for " + formatShape(rig) + " or " + formatShape(batch));
    if (!at::isFloatingType(input.dtype))
        throw UnsupportedModel("takes whole numbers, which have no gradient; export it with float images");
    return batch;
}

void checkOutput(const Value &output) {
    if (!at::isFloatingType(output.dtype) || output.rank() < 2 || output.size(1) < 2 || output.elements() == 0)
        throw UnsupportedModel("returns " + std::string(c10::toString(output.dtype)) + " " + formatShape(output.sizes) +
                               " first, where floating-point logits with two or more classes on axis 1 are needed");
}

/// The engine hands over one output, so the boxes travel in it.
void appendBoxes(Graph &graph, ValueId boxes, FrameSize frame) {
    const Value &logits = graph[graph.output];
    if (boxes == NoValue || logits.rank() != 3 || logits.size(0) != frame.views || logits.size(2) < 2 ||
        graph[boxes].sizes != Shape{frame.views, logits.size(1), 4} || graph[boxes].dtype != logits.dtype)
        throw UnsupportedModel("returns " + formatShape(logits.sizes) +
                               (boxes == NoValue ? " alone" : " and " + formatShape(graph[boxes].sizes)) +
                               ", but its card's kind \"boxes\" needs logits as [views, queries, classes] and then "
                               "boxes as [views, queries, 4], of one type");
    const int64_t queries = logits.size(1);
    const int64_t numbers = logits.size(2) + 4;
    // removeMutation is still to come, and needs every value's strides.
    const auto addValue = [&](const Shape &sizes, const Shape &strides) {
        graph.values.push_back({logits.dtype, sizes, strides, {}});
        return graph.values.size() - 1;
    };
    const ValueId fixed = addValue(graph[boxes].sizes, graph[boxes].strides);
    const ValueId both = addValue({frame.views, queries, numbers}, {queries * numbers, numbers, 1});
    graph.addCall("aten::detach", {Argument::tensor(boxes)}, fixed, CardModule);
    graph.addCall("aten::cat", {Argument::list({graph.output, fixed}), Argument::of(int64_t{2})}, both, CardModule);
    graph.output =
        graph.addCall("aten::permute", {Argument::tensor(both), Argument::of(Shape{0, 2, 1})},
                      addValue({frame.views, numbers, queries}, {queries * numbers, 1, numbers}), CardModule);
}

void prependInputSteps(Graph &graph, const InputCard &card, FrameSize frame) {
    const ValueId modelInput = graph.inputs.front();
    const at::ScalarType modelType = graph[modelInput].dtype;
    const Shape padded = checkInput(graph[modelInput], card, frame);
    const at::ScalarType pixelType = modelType == at::kDouble ? at::kDouble : at::kFloat;
    std::vector<Node> body = std::exchange(graph.nodes, {});

    ValueId pixels = graph.addValue(pixelType, {frame.views, 3, frame.height, frame.width});
    graph.inputs = {pixels};
    const auto apply = [&](std::string_view op, Argument operand, ValueId result) {
        pixels = graph.addCall(op, {Argument::tensor(pixels), std::move(operand)}, result, CardModule);
    };
    const auto perChannel = [&](const std::vector<double> &numbers) {
        return Argument::tensor(graph.addConstant(at::tensor(numbers, at::kDouble).to(pixelType).view({3, 1, 1})));
    };
    if (card.channels == "bgr")
        apply("aten::flip", Argument::of(Shape{1}), graph.addValueLike(pixels));
    if (card.scale != 1)
        apply("aten::mul.Scalar", Argument::of(card.scale), graph.addValueLike(pixels));
    if (!card.mean.empty())
        apply("aten::sub.Tensor", perChannel(card.mean), graph.addValueLike(pixels));
    if (!card.deviation.empty())
        apply("aten::div.Tensor", perChannel(card.deviation), graph.addValueLike(pixels));
    if (padded != graph[pixels].sizes)
        apply("aten::constant_pad_nd", Argument::of(Shape{0, padded[3] - frame.width, 0, padded[2] - frame.height}),
              graph.addValue(pixelType, padded));
    if (modelType != pixelType)
        apply("aten::to.dtype", Argument::of(modelType), graph.addValue(modelType, padded));
    apply("aten::reshape", Argument::of(graph[modelInput].sizes), modelInput);
    std::ranges::move(body, std::back_inserter(graph.nodes));
}

} // namespace

Graph loadModel(const std::filesystem::path &path, const InputCard &card, FrameSize frame, bool hasBoxes) {
    try {
        Graph graph = readPt2(path);
        if (const ValueId boxes = std::exchange(graph.secondOutput, NoValue); hasBoxes)
            appendBoxes(graph, boxes, frame);
        removeMutation(graph);
        prependInputSteps(graph, card, frame);
        checkOutput(graph[graph.output]);
        canonicalise(graph);
        return graph;
    } catch (const UnsupportedModel &problem) {
        throw BadInput("The model file " + inQuotes(path.string()) + " " + problem.what() + ".");
    }
}

} // namespace blindspot
