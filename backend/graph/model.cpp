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
    std::vector<OutputInfo> outputs;
    InputShape input;
};

struct Subject {
    std::shared_ptr<SavedModel> model;
    const Frame &frame;
    const Past &past;
    std::vector<Weight> weights; ///< Those that are to have gradients.
};

Graph graphOf(const Binding &binding, const Subject &subject, Tracer &tracer) {
    const Frame &frame = subject.frame;
    try {
        Graph graph = tracer.trace({binding.pixelType, binding.pixelSizes}, subject.weights, binding.frameInputs);
        removeMutation(graph);
        canonicalise(graph);
        return graph;
    } catch (const NeedsPlainRun &reason) {
        if (!subject.weights.empty())
            throw UnsupportedModel(reason.what() + std::string(", so only its pixels' gradient can be taken"));
        const at::Tensor pixels = toTensor(frame.pixels).permute({0, 3, 1, 2}).to(binding.pixelType).div_(255);
        const int64_t frames = binding.pixelSizes[0] / pixels.size(0);
        Graph graph =
            plainGraph(binding.function, frames > 1 ? pixels.repeat({frames, 1, 1, 1}) : pixels, reason.what());
        for (const FrameInput &given : binding.frameInputs) // They are part of the function that it calls.
            graph.frameInputs.push_back({given.argument, given.tensor, graph.addConstant(given.tensor), true});
        return graph;
    }
}

Attempt attempt(const Subject &subject, const Card &card, bool hasBatchAxis) {
    const Binding binding = bind(subject.model, card, subject.frame, subject.past, hasBatchAxis);
    Tracer tracer(binding.function);
    try {
        Graph graph = graphOf(binding, subject, tracer);
        graph.heads = binding.found->heads;
        graph.states = binding.found->states;
        return {.graph = std::move(graph), .outputs = binding.found->outputs, .input = binding.input};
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

/// Makes the card's channels grey if only that will do.
Attempt succeed(const Subject &subject, Card &card) {
    if (card.input.mayBeGrey() && declaresGrey(*subject.model, card))
        card.input.channels = "grey";
    Attempt best = bestAttempt(subject, card);
    if (best.graph)
        return best;
    if (card.input.mayBeGrey() && !subject.model->parameters().front().sizes) {
        Card grey = card;
        grey.input.channels = "grey";
        if (Attempt ofGrey = bestAttempt(subject, grey); ofGrey.graph) {
            card = grey;
            return ofGrey;
        }
    }
    Card turned = card;
    turned.input.layout = card.input.isChannelsLast() ? "channels-first" : "channels-last";
    if (!subject.model->parameters().front().sizes && bestAttempt(subject, turned).graph)
        throw UnsupportedModel("fails on " + card.input.layout + " images; set input.layout to \"" +
                               turned.input.layout + "\" in its card");
    throw UnsupportedModel(best.problem);
}

std::shared_ptr<SavedModel> openForCard(const std::filesystem::path &path, const Card &card) {
    std::shared_ptr<SavedModel> model = openModel(path);
    if (!card.arguments.front().path.empty()) {
        std::vector<std::vector<std::string>> paths;
        std::ranges::transform(card.arguments, std::back_inserter(paths), &ArgumentCard::path);
        model->nestArguments(paths);
    }
    return model;
}

BadInput refusalOfFile(const std::filesystem::path &path, const UnsupportedModel &problem) {
    return BadInput{"The model file " + inQuotes(path.string()) + " " + problem.what() + "."};
}

Graph readModel(const std::shared_ptr<SavedModel> &model, const Card &card, const Frame &frame, const Past &past,
                bool namesWeights) {
    const Subject subject{model, frame, past, namesWeights ? model->weights() : std::vector<Weight>()};
    if (namesWeights && subject.weights.empty())
        throw UnsupportedModel(
            "has no parameters to take a gradient of; if it is frozen TorchScript, save it unfrozen");

    // The logits before a last softmax or sigmoid are better than those that the card's steps would work back to.
    const std::vector<OutputCard> said = card.heads();
    Card traced = card;
    const auto scoresOf = [&](size_t head) -> std::string & {
        return (head == 0 ? traced.output : traced.otherHeads[head - 1]).scores;
    };
    for (size_t head = 0; head < said.size(); ++head)
        scoresOf(head).clear();
    Attempt best = succeed(subject, traced);
    Graph graph = std::move(best.graph).value_or(Graph());
    std::vector<std::string> sentences{traced.input == card.input ? "" : "The model takes grey images.",
                                       readShapes(best.outputs, card, graph.heads, best.input)};
    bool worksBack = false;
    for (size_t head = 0; head < said.size(); ++head) {
        const Uncovered found = uncoverLogits(graph, head, said[head].scores, frame);
        sentences.push_back(found.sentence);
        scoresOf(head) = found.scores;
        worksBack = worksBack || !found.scores.empty();
    }
    if (worksBack)
        graph = succeed(subject, traced).graph.value_or(Graph());
    for (size_t head = 0; head < said.size(); ++head) {
        if (worksBack && scoresOf(head).empty())
            uncoverLogits(graph, head, said[head].scores, frame);
        graph.heads[head].card.scores = sentences[head + 2].empty() ? said[head].scores : "logits";
    }
    std::erase(sentences, "");
    graph.reading = joined(sentences, " ");
    for (const FrameInput &given : graph.frameInputs) // So that no pass builds on this frame's numbers.
        graph.values[given.value].constant.reset();
    return graph;
}

} // namespace

Graph loadModel(const std::filesystem::path &path, const Card &card, const Frame &frame, const Past &past,
                bool namesWeights, std::shared_ptr<SavedModel> *opened) try {
    const std::shared_ptr<SavedModel> model = opened != nullptr && *opened ? *opened : openForCard(path, card);
    if (opened != nullptr)
        *opened = model;
    return readModel(model, card, frame, past, namesWeights);
} catch (const UnsupportedModel &problem) {
    throw refusalOfFile(path, problem);
}

std::optional<Tensors> frameInputsFor(const Graph &graph, const Card &card, const Frame &frame, const Past &past) try {
    Tensors inputs;
    for (const FrameInput &traced : graph.frameInputs) {
        const at::Tensor &given = inputs.emplace_back(onOtherFrame(traced, card, frame, past));
        if (!given.defined() || (traced.decidesGraph && !given.cpu().equal(traced.tensor.cpu())))
            return {};
    }
    return inputs;
} catch (const UnsupportedModel &) { // Loading names the cause.
    return {};
}

std::vector<OutputInfo> listOutputs(const std::filesystem::path &path, Card card, const Frame &frame) try {
    card.output = {.kind = std::string(EveryOutput)};
    card.otherHeads.clear();
    Attempt best = succeed({openForCard(path, card), frame, {}}, card);
    Graph graph = std::move(best.graph).value_or(Graph());
    for (size_t head = 0; head < graph.heads.size(); ++head)
        best.outputs.at(placeOfOutput(graph.heads[head].card.logits, best.outputs)).endsInSigmoid =
            endsInSigmoid(graph, head);
    return best.outputs;
} catch (const UnsupportedModel &problem) {
    throw refusalOfFile(path, problem);
}

} // namespace blindspot
