#include "attack/live/live_call.h"

#include "attack/view.h"
#include "core/card_text.h"
#include "core/text.h"
#include "graph/card/reading.h"
#include "graph/unsupported.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/zeros.h>
#include <torch/csrc/autograd/autograd.h>

namespace blindspot {

/// Sends the arguments that a Binding has made, with the request that is due.
class RemoteCall : public SavedModel {
public:
    RemoteCall(LiveModule &module, const Card &card, nlohmann::json ofJob)
        : module_(module), arguments_(card.arguments), ofJob_(std::move(ofJob)) {
        for (ArgumentCard &argument : arguments_) {
            if (argument.path.empty())
                argument.path = {std::to_string(parameters_.size())};
            parameters_.push_back({.name = joined(argument.path, "."),
                                   .dtype = module.identity().isDouble ? at::kDouble : at::kFloat,
                                   .isNumber = argument.from == "constant" && argument.shape.empty()});
        }
    }

    const std::vector<Parameter> &parameters() const override { return parameters_; }
    void nestArguments(const std::vector<std::vector<std::string>> & /*paths*/) override {}
    std::vector<Weight> weights() const override { return {}; }
    CallSite callSite() const override { return {}; }

    std::vector<NamedOutput> run(const Stack &arguments) override {
        LiveModule::Message request{ofJob_};
        request.fields.update(terms);
        for (size_t place = 0; place < arguments.size(); ++place) {
            nlohmann::json own{{"path", arguments_[place].path}};
            const c10::IValue &value = arguments[place];
            if (value.isTensor())
                request.tensors.push_back(value.toTensor());
            else
                own["number"] =
                    value.isBool() ? nlohmann::json(value.toBool())
                                   : (value.isInt() ? nlohmann::json(value.toInt()) : nlohmann::json(value.toDouble()));
            request.fields["arguments"].push_back(own);
            if (arguments_[place].from == "images") {
                request.fields["images"] = place;
                images = value.toTensor();
            }
        }
        const bool isPass = what == "forward" || what == "watch";
        LiveModule::Message answer =
            module_.ask(what.c_str(), std::move(request), isPass ? Phase::Forward : Phase::Other, onModule);
        reply = std::move(answer.fields);
        if (what == "describe")
            description = reply;
        outputs.clear();
        std::vector<NamedOutput> named;
        for (size_t place = 0; place < (isPass ? answer.tensors.size() : description.at("outputs").size()); ++place) {
            const at::Tensor values =
                isPass ? answer.tensors[place].to(images.device()) : zerosOf(description["outputs"][place]);
            outputs.push_back(values.set_requires_grad(images.requires_grad() && values.is_floating_point()));
            named.push_back({isPass ? reply["names"][place] : description["outputs"][place]["name"], values});
        }
        return named;
    }

    std::string what; ///< These three are of the next request. Only a pass has true outputs, and the others zeros.
    nlohmann::json terms;
    std::function<void(const LiveModule::Message &)> onModule;
    nlohmann::json reply;
    nlohmann::json description;
    at::Tensor images; ///< These two are where the card's steps end, and where they begin again.
    Tensors outputs;

private:
    at::Tensor zerosOf(const nlohmann::json &output) const {
        return at::zeros({}, images.options().dtype(PythonLink::typeNamed(output.at("type"))))
            .expand(output.at("shape").get<Shape>());
    }

    LiveModule &module_;
    std::vector<ArgumentCard> arguments_;
    nlohmann::json ofJob_;
    std::vector<Parameter> parameters_;
};

namespace {

nlohmann::json fieldsOfJob(const Job &job, Precision precision) {
    const JobSpec &spec = job.spec;
    return {{"frame", spec.frame},
            {"rows", std::ssize(job.frame.cameras) * spec.card.input.frames},
            {"fillers", job.frame.fillerViews},
            {"selected", spec.selection.touchedViews(job.frame)},
            {"seed", 0},
            {"tf32", precision == Precision::Tf32},
            {"bridges", spec.isStraightThrough()}};
}

} // namespace

LiveCall::LiveCall(LiveModule &module, const Job &job, const Past &past, at::Device device, Precision precision) try
    : module_(module), job_(job), past_(past), device_(device),
      remote_(std::make_shared<RemoteCall>(module, job.spec.card, fieldsOfJob(job, precision))) {
    Card card = job.spec.card;
    guessImages(card);
    std::vector<HeadOutput> heads = binding_.found->heads;
    std::vector<std::string> sentences{card.input == job.spec.card.input ? "" : "The model takes grey images."};
    if (card.output.kind != EveryOutput) {
        sentences.push_back(readShapes(binding_.found->outputs, job.spec.card, heads, binding_.input));
        for (size_t head = 0; head < heads.size(); ++head) {
            const Uncovered found = workBackFrom(endingOf(heads[head].card), heads, head, job.frame);
            if (!found.sentence.empty()) {
                (head == 0 ? card.output : card.otherHeads[head - 1]).scores = found.scores;
                heads[head].card.scores = "logits";
            }
            sentences.push_back(found.sentence);
        }
    }
    binding_ = blindspot::bind(remote_, card, job.frame, past, findings_->hasBatchAxis);
    std::erase(sentences, "");
    outline_ = {.reading = joined(sentences, " "), .heads = heads, .states = std::move(outline_.states)};
    outline_.output = outline_.addValue(binding_.pixelType, packedSizes_);
} catch (const UnsupportedModel &problem) {
    throw BadInput("The model " + inQuotes(job.spec.model) + ' ' + problem.what() + '.');
}

const nlohmann::json &LiveCall::description() const { return remote_->description; }

std::string LiveCall::endingOf(const OutputCard &head) const {
    const size_t place = placeOfOutput(head.isCenterPoint() ? "" : head.logits, binding_.found->outputs);
    for (size_t other = 0; const nlohmann::json &output : description().at("outputs")) {
        if (head.isCenterPoint() ? output.at("name").get<std::string>().ends_with("heatmap") : other++ == place)
            return output.at("ending");
    }
    return {};
}

void LiveCall::describe(const Card &card, bool hasBatchAxis) {
    binding_ = blindspot::bind(remote_, card, job_.frame, past_, hasBatchAxis);
    Tensors views;
    for (size_t view = 0; std::cmp_less(view, binding_.pixelSizes[0]); ++view)
        views.push_back(givenView(job_.frame, &past_, view, device_, binding_.pixelType));
    packedSizes_.clear();
    packedSizes_ = run("describe", at::cat(std::exchange(views, {})), nlohmann::json::object()).sizes().vec();
    outline_.states = binding_.found->states;
}

/// A module does not say whether it takes [views, …] or [1, views, …], nor whether it is grey.
void LiveCall::guessImages(Card &card) {
    const std::string key =
        cardText(card) + formatShape(job_.frame.pixels.shape()) + std::to_string(job_.frame.fillerViews);
    const auto tryWith = [&](const LiveModule::Findings &guess) {
        card.input.channels = guess.isGrey ? "grey" : job_.spec.card.input.channels;
        describe(card, guess.hasBatchAxis);
        findings_ = &module_.findings.insert_or_assign(key, guess).first->second;
    };
    if (const auto known = module_.findings.find(key); known != module_.findings.end()) {
        tryWith(LiveModule::Findings(known->second));
        return;
    }
    const InputCard input = card.input;
    std::string failure;
    for (int64_t mostCalls = -1; const auto &[hasBatchAxis, isGrey] : {std::pair(false, false), std::pair(true, false),
                                                                       std::pair(false, true), std::pair(true, true)}) {
        if (input.hasBatchAxis.value_or(hasBatchAxis) != hasBatchAxis || (isGrey && !input.mayBeGrey()))
            continue;
        try {
            tryWith({hasBatchAxis, isGrey});
            return;
        } catch (const LiveModule::Raised &raised) {
            if (raised.callsMade > mostCalls)
                failure = raised.what() + ("\nIt was given images as " + formatShape(binding_.imageSizes)) +
                          R"(. If it takes others, see "cameras", "input" and "arguments" in its card.)";
            mostCalls = std::max(mostCalls, raised.callsMade);
        }
    }
    throw BadInput(failure);
}

at::Tensor LiveCall::run(const char *what, const at::Tensor &pixels, const nlohmann::json &terms) {
    remote_->what = what;
    remote_->terms = terms;
    const at::Tensor packed = binding_.function.run(pixels);
    if (!packed.requires_grad()) {
        remote_->images.reset();
        remote_->outputs.clear();
    }
    if (!packedSizes_.empty() && packed.sizes() != packedSizes_)
        throw ModelFailed("The model " + inQuotes(job_.spec.model) + " has returned " + formatShape(packed.sizes()) +
                          " in place of " + formatShape(packedSizes_) +
                          "; return what it has before it drops or picks any, so that the size stays the same.");
    return packed.to(binding_.pixelType);
}

at::Tensor LiveCall::forward(const at::Tensor &pixels, uint64_t seed,
                             const std::function<void(const LiveModule::Message &)> &onModule) {
    remote_->onModule = onModule;
    return run(onModule ? "watch" : "forward", pixels, {{"seed", seed}, {"takes_gradient", false}});
}

nlohmann::json LiveCall::plan(const at::Tensor &pixels, const nlohmann::json &terms) {
    run("plan", pixels, terms);
    return remote_->reply;
}

at::Tensor LiveCall::pullBack(const at::Tensor &pixels, uint64_t seed,
                              const std::function<at::Tensor(const at::Tensor &)> &lossGradient) {
    at::Tensor packed;
    {
        const at::AutoGradMode recording(true);
        packed = run("forward", pixels.requires_grad_(), {{"seed", seed}, {"takes_gradient", true}});
    }
    const at::Tensor images = std::exchange(remote_->images, {});
    const Tensors outputs = std::exchange(remote_->outputs, {});
    LiveModule::Message request{{{"places", nlohmann::json::array()}}};
    Tensors leaves;
    std::ranges::copy_if(outputs, std::back_inserter(leaves), &at::Tensor::requires_grad);
    const Tensors gradients =
        torch::autograd::grad({packed}, leaves, {lossGradient(packed.detach())}, false, false, true);
    for (size_t place = 0, leaf = 0; place < outputs.size(); ++place) {
        if (outputs[place].requires_grad() && gradients[leaf++].defined()) {
            request.fields["places"].push_back(place);
            request.tensors.push_back(gradients[leaf - 1]);
        }
    }
    const at::Tensor ofImages = module_.ask("backward", std::move(request), Phase::Backward).tensors.at(0);
    return torch::autograd::grad({images}, {pixels}, {ofImages.to(device_)}).front();
}

std::vector<OutputInfo> LiveCall::listOutputs(LiveModule &module, Job job, at::Device device) {
    job.spec.card.output = {.kind = std::string(EveryOutput)};
    job.spec.card.otherHeads.clear();
    const Past none;
    const LiveCall call(module, job, none, device, Precision::Float32);
    std::vector<OutputInfo> outputs;
    for (const nlohmann::json &own : call.description().at("outputs"))
        outputs.push_back({own.at("name"), own.at("shape"), own.at("type").get<std::string>().starts_with("float"),
                           own.at("ending") == "sigmoid"});
    return outputs;
}

} // namespace blindspot
