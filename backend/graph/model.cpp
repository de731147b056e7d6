#include "graph/model.h"

#include "core/errors.h"
#include "core/text.h"
#include "graph/card/binding.h"
#include "graph/passes.h"
#include "graph/tensor_array.h"
#include "graph/trace/plain_run.h"
#include "graph/trace/tracer.h"
#include "graph/unsupported.h"

namespace blindspot {
namespace {

/// One way to call the model, and what came of it.
struct Attempt {
    std::optional<Graph> graph;
    std::string problem;
    size_t callsMade = 0;
    std::vector<OutputShape> outputs;
};

struct Subject {
    std::shared_ptr<SavedModel> model;
    const Frame &frame;
    std::vector<Weight> weights; ///< Those that are to have gradients.
};

Graph graphOf(const Binding &binding, const Subject &subject, Tracer &tracer) {
    const Frame &frame = subject.frame;
    try {
        Graph graph = tracer.trace({binding.pixelType, frame.planarShape()}, subject.weights);
        removeMutation(graph);
        canonicalise(graph);
        return graph;
    } catch (const NeedsPlainRun &reason) {
        if (!subject.weights.empty())
            throw UnsupportedModel(reason.what() + std::string(", so only its pixels' gradient can be taken"));
        const at::Tensor pixels = toTensor(frame.pixels).permute({0, 3, 1, 2}).to(binding.pixelType).div_(255);
        return plainGraph(binding.function, pixels, reason.what());
    }
}

Attempt attempt(const Subject &subject, const Card &card, bool hasBatchAxis) {
    const Binding binding = bind(subject.model, card, subject.frame, hasBatchAxis);
    Tracer tracer(binding.function);
    try {
        return {.graph = graphOf(binding, subject, tracer), .outputs = *binding.outputs};
    } catch (const c10::OutOfMemoryError &) {
        throw;
    } catch (const UnsupportedModel &problem) {
        return {{}, problem.what(), tracer.callCount()};
    } catch (const std::exception &error) {
        return {{},
                "does not take images as " + formatShape(binding.imageSizes) + ": " + causeOf(error) +
                    R"(; check "cameras" and "input" in its card)",
                tracer.callCount()};
    }
}

/// TorchScript does not say whether it takes [views, ...] or [1, views, ...].
Attempt bestAttempt(const Subject &subject, const Card &card) {
    Attempt views = attempt(subject, card, card.input.hasBatchAxis.value_or(false));
    if (card.input.hasBatchAxis || subject.model->parameters().front().sizes)
        return views;
    Attempt rig = attempt(subject, card, true);
    const auto answersByView = [&](const std::optional<Graph> &graph) {
        return graph && (*graph)[graph->output].size(0) == std::ssize(subject.frame.cameras);
    };
    if (answersByView(views.graph) && !answersByView(rig.graph))
        return views;
    return rig.graph || (!views.graph && rig.callsMade > views.callsMade) ? std::move(rig) : std::move(views);
}

Attempt succeed(const Subject &subject, const Card &card) {
    Attempt best = bestAttempt(subject, card);
    if (best.graph)
        return best;
    Card turned = card;
    turned.input.layout = card.input.isChannelsLast() ? "channels-first" : "channels-last";
    if (!subject.model->parameters().front().sizes && bestAttempt(subject, turned).graph)
        throw UnsupportedModel("fails on " + card.input.layout + " images; set input.layout to \"" +
                               turned.input.layout + "\" in its card");
    throw UnsupportedModel(best.problem);
}

Graph readModel(const std::filesystem::path &path, const Card &card, const Frame &frame, bool namesWeights) {
    const std::shared_ptr<SavedModel> model = openModel(path);
    const Subject subject{model, frame, namesWeights ? model->weights() : std::vector<Weight>()};
    if (namesWeights && subject.weights.empty())
        throw UnsupportedModel(
            "has no parameters to take a gradient of; if it is frozen TorchScript, save it unfrozen");
    // The logits before a last softmax or sigmoid are better than those that the card's steps would work back to.
    Card asItComes = card;
    asItComes.output.scores.clear();
    Attempt best = succeed(subject, asItComes);
    const std::string shapes = readShapes(best.outputs, card, frame);
    Graph graph = std::move(best.graph).value_or(Graph());
    const std::string scores = uncoverLogits(graph, card.output, frame);
    if (scores.empty() && !card.output.scores.empty() && card.output.scores != "logits")
        graph = succeed(subject, card).graph.value_or(Graph());
    graph.reading = shapes + (shapes.empty() || scores.empty() ? "" : " ") + scores;
    return graph;
}

} // namespace

Graph loadModel(const std::filesystem::path &path, const Card &card, const Frame &frame, bool namesWeights) {
    try {
        return readModel(path, card, frame, namesWeights);
    } catch (const UnsupportedModel &problem) {
        throw BadInput("The model file " + inQuotes(path.string()) + " " + problem.what() + ".");
    }
}

std::vector<OutputPart> outputParts(const OutputCard &card, int64_t channels) {
    constexpr int64_t BoxNumbers = 4;
    if (!card.isBoxes())
        return {{"logits", 0, channels}};
    return {{"logits", 0, channels - BoxNumbers}, {"boxes", channels - BoxNumbers, BoxNumbers}};
}

} // namespace blindspot
