#include "graph/card/binding.h"

#include "core/text.h"
#include "graph/trace/interceptor.h"
#include "graph/unsupported.h"

#include <ATen/ops/zeros.h>

#include <ranges>

namespace blindspot {
namespace {

bool fits(const Shape &given, const Shape &declared) {
    return std::ranges::equal(given, declared,
                              [](int64_t size, int64_t wanted) { return wanted < 0 || size == wanted; });
}

Shape batched(Shape sizes) {
    sizes.insert(sizes.begin(), 1);
    return sizes;
}

std::string formatDeclared(const Shape &sizes) {
    std::vector<std::string> parts;
    for (const int64_t size : sizes)
        parts.push_back(size < 0 ? "any" : std::to_string(size));
    return "[" + joined(parts) + "]";
}

/// None if the parameter takes neither these sizes nor a batch of one of them. Several frames' views may have an axis
/// for the frames.
std::optional<Shape> sizesFor(const Parameter &parameter, const Shape &sizes, bool hasBatchAxis, int64_t frames) {
    if (!parameter.sizes)
        return hasBatchAxis ? batched(sizes) : sizes;
    Shape byFrame = sizes;
    if (frames > 1 && !sizes.empty() && sizes[0] % frames == 0) {
        byFrame[0] /= frames;
        byFrame.insert(byFrame.begin(), frames);
    }
    for (const Shape &given : {sizes, batched(sizes), byFrame, batched(byFrame)}) {
        if (fits(given, *parameter.sizes))
            return given;
    }
    return {};
}

std::string mendForImages(const Shape &declared, const Shape &given, const InputCard &card) {
    if (declared.size() != 4 && declared.size() != 5)
        return "";
    const Shape wanted(declared.end() - 4, declared.end());
    const int64_t channels = wanted[card.isChannelsLast() ? 3 : 1];
    const int64_t otherEnd = wanted[card.isChannelsLast() ? 1 : 3];
    if ((channels == 1 || channels == 3) && channels != card.channelCount())
        return channels == 1 ? R"(; give its card "channels": "grey", and one mean and std)"
                             : "; its card says that it is grey";
    if (channels != card.channelCount() && (otherEnd == 3 || otherEnd == 1))
        return std::string("; its channels are ") + (card.isChannelsLast() ? "first" : "last") +
               ", so set input.layout to " + (card.isChannelsLast() ? "\"channels-first\"" : "\"channels-last\"") +
               " in its card";
    if (wanted[0] >= 0 && wanted[0] != given[0])
        return "; list its " + std::to_string(wanted[0]) + " in \"cameras\" in its card, " +
               (wanted[0] % given[0] == 0 ? "set input.frames if it takes several frames at once, " : "") +
               "or export it again";
    return "; set input.resize, input.crop or input.pad_to in its card, or export it again";
}

Shape imageSizesFor(const Parameter &parameter, const InputCard &card, const Frame &frame, bool hasBatchAxis) {
    const auto [height, width] = modelImageSize(card, frame);
    const int64_t views = std::ssize(frame.cameras) * card.frames;
    const int64_t channels = card.channelCount();
    const Shape sizes =
        card.isChannelsLast() ? Shape{views, height, width, channels} : Shape{views, channels, height, width};
    const std::optional<Shape> given = sizesFor(parameter, sizes, hasBatchAxis, card.frames);
    if (!given) {
        const Shape declared = parameter.sizes.value_or(Shape());
        throw UnsupportedModel("takes " + formatDeclared(declared) + ", but the scene's " + std::to_string(views) +
                               (views == 1 ? " view of " : " views of ") + frame.sizesText() +
                               " need a model exported for " + formatShape(batched(sizes)) + " or " +
                               formatShape(sizes) + mendForImages(declared, sizes, card));
    }
    if (parameter.isNumber || !at::isFloatingType(parameter.dtype.value_or(at::kFloat)))
        throw UnsupportedModel("takes whole numbers, which have no gradient; export it with float images");
    return *given;
}

at::ScalarType typeFor(const Parameter &parameter, const ArgumentCard &argument) {
    if (argument.type != "float32" && !parameter.sizes)
        return argument.type == "bool" ? at::kBool : at::kLong;
    return Interceptor::widened(parameter.dtype.value_or(at::kFloat));
}

/// `earlier` is undefined in a scene's first frame.
at::Tensor stateFor(const Parameter &parameter, const ArgumentCard &argument, const at::Tensor &earlier) {
    const Shape declared = parameter.sizes.value_or(Shape{-1});
    if (parameter.isNumber || (argument.shape.empty() && std::ranges::count(declared, -1) > 0))
        throw UnsupportedModel("does not say how large its state " + inQuotes(parameter.name) +
                               R"( is; give that a "shape" among its card's "arguments")");
    const std::optional<Shape> sizes =
        sizesFor(parameter, argument.shape.empty() ? declared : argument.shape, false, 1);
    if (!sizes)
        throw UnsupportedModel("takes " + formatDeclared(declared) + " for " + inQuotes(parameter.name) +
                               ", but its card gives that state the shape " + formatShape(argument.shape));
    const at::ScalarType type = typeFor(parameter, argument);
    return earlier.defined() ? earlier.to(type).reshape(*sizes) : at::zeros(*sizes, type);
}

c10::IValue valueFor(const Parameter &parameter, const ArgumentCard &argument, const InputCard &card,
                     const Frame &frame, const Past &past, bool hasBatchAxis) {
    const bool isConstant = argument.from == "constant";
    if (parameter.isNumber) {
        if (!isConstant || argument.values.size() != 1)
            throw UnsupportedModel("takes a number for " + inQuotes(parameter.name) +
                                   R"(; give it as {"constant": 1} among its card's "arguments")");
        const double number = argument.values[0];
        if (argument.type == "bool")
            return number != 0;
        return number == std::round(number) ? c10::IValue(static_cast<int64_t>(number)) : c10::IValue(number);
    }
    at::Tensor tensor = furtherInput(argument, card, frame, past);
    if (tensor.sizes() == at::IntArrayRef{1} && parameter.sizes == Shape())
        tensor = tensor.squeeze();
    if (isConstant && tensor.dim() == 0 && parameter.sizes && std::ranges::count(*parameter.sizes, -1) == 0)
        tensor = tensor.expand(*parameter.sizes);
    const std::optional<Shape> sizes =
        sizesFor(parameter, tensor.sizes().vec(), hasBatchAxis && !isConstant, card.frames);
    if (!sizes)
        throw UnsupportedModel("takes " + formatDeclared(parameter.sizes.value_or(Shape())) + " for " +
                               inQuotes(parameter.name) + ", but its card gives it " + inQuotes(argument.from) +
                               ", which is " + formatShape(tensor.sizes()) +
                               (argument.from == "points" ? "; export it with a dynamic number of points"
                                                          : R"(; mend the card's "arguments")"));
    return tensor.to(typeFor(parameter, argument)).reshape(*sizes).contiguous();
}

void checkArgumentCount(const std::vector<Parameter> &parameters, const Card &card) {
    for (size_t place = 0; place < parameters.size(); ++place) {
        if (const Parameter &parameter = parameters[place];
            !parameter.otherType.empty() && (!parameter.hasDefault || place < card.arguments.size()))
            throw UnsupportedModel(
                "takes a " + parameter.otherType + " for " + inQuotes(parameter.name) +
                R"(; nest its card's "arguments" alike, as in [{"image": "images"}], or save a wrapper that takes tensors and numbers)");
    }
    const size_t given = card.arguments.size();
    if (given == parameters.size() || (given < parameters.size() && parameters[given].hasDefault))
        return;
    std::vector<std::string> names;
    std::ranges::transform(parameters, std::back_inserter(names), &Parameter::name);
    throw UnsupportedModel("takes " + std::to_string(parameters.size()) +
                           (parameters.size() == 1 ? " tensor (" : " tensors (") + joined(names) +
                           "), and its card names " + std::to_string(given) +
                           R"(; list what each is under "arguments" there, as in ["images", "lidar2img"])");
}

/// With no past, the present images stand for all that the model takes.
at::Tensor repeatedImages(const at::Tensor &images, int64_t repeats) {
    return repeats > 1 ? images.repeat({repeats, 1, 1, 1}) : images;
}

std::vector<FrameInput> frameInputsAmong(const Stack &arguments, const Card &card) {
    std::vector<FrameInput> inputs;
    for (size_t place = 0; place < arguments.size(); ++place) {
        if (arguments[place].isTensor() && card.arguments[place].from != "constant")
            inputs.push_back({place, arguments[place].toTensor()});
    }
    return inputs;
}

} // namespace

bool declaresGrey(const SavedModel &model, const Card &card) {
    const auto place =
        static_cast<size_t>(std::ranges::find(card.arguments, "images", &ArgumentCard::from) - card.arguments.begin());
    const Shape sizes = place < model.parameters().size() ? model.parameters()[place].sizes.value_or(Shape()) : Shape();
    return sizes.size() >= 4 && sizes[sizes.size() - (card.input.isChannelsLast() ? 1 : 3)] == 1;
}

Binding bind(const std::shared_ptr<SavedModel> &model, const Card &card, const Frame &frame, const Past &past,
             bool hasBatchAxis) {
    checkArgumentCount(model->parameters(), card);
    Binding binding;
    Stack further; // None stands for the images.
    std::vector<std::pair<ArgumentCard, Shape>> states;
    for (const ArgumentCard &argument : card.arguments) {
        const Parameter &parameter = model->parameters()[further.size()];
        if (argument.from == "images") {
            binding.imageSizes = imageSizesFor(parameter, card.input, frame, hasBatchAxis);
            binding.pixelType = parameter.dtype == at::kDouble ? at::kDouble : at::kFloat;
            further.emplace_back();
        } else if (argument.isState()) {
            const at::Tensor state =
                stateFor(parameter, argument, past.states.empty() ? at::Tensor() : past.states.at(states.size()));
            further.emplace_back(state);
            states.emplace_back(argument, state.sizes().vec());
        } else {
            further.push_back(valueFor(parameter, argument, card.input, frame, past, hasBatchAxis));
        }
    }
    binding.frameInputs = frameInputsAmong(further, card);
    if (card.output.kind == EveryOutput)
        states.clear();
    std::ranges::copy(states | std::views::values, std::back_inserter(binding.found->states));
    binding.pixelSizes = frame.planarShape();
    binding.pixelSizes[0] *= past.inputFrames(card.input);
    const int64_t repeats = card.input.frames / past.inputFrames(card.input);
    const auto isInside = std::make_shared<bool>(false);
    binding.input = {std::ssize(frame.cameras), modelImageSize(card.input, frame),
                     frame.points.empty() ? 0 : frame.points.shape()[0]};
    binding.function.run = [=, sizes = binding.imageSizes, input = binding.input, viewSizes = frame.viewSizes,
                            found = binding.found](const at::Tensor &pixels) {
        *isInside = false;
        Stack arguments;
        for (const c10::IValue &given : further) {
            if (given.isNone()) {
                arguments.emplace_back(repeatedImages(modelImages(pixels, card.input, viewSizes), repeats).view(sizes));
            } else {
                arguments.push_back(given.deepcopy()); // A model may overwrite its inputs.
            }
        }
        *isInside = true;
        const std::vector<NamedOutput> outputs = model->run(arguments);
        *isInside = false;
        found->outputs = infoOf(outputs);
        Tensors next;
        for (const auto &[state, stateSizes] : states)
            next.push_back(nextState(outputs, state, stateSizes));
        return packedHeads(outputs, card, input, next, found->heads);
    };
    binding.function.callSite = [=] { return *isInside ? model->callSite() : CallSite{CardModule}; };
    return binding;
}

at::Tensor onOtherFrame(const FrameInput &input, const Card &card, const Frame &frame, const Past &past) {
    const ArgumentCard &argument = card.arguments.at(input.argument);
    if (argument.isState() && past.states.empty())
        return at::zeros(input.tensor.sizes(), input.tensor.scalar_type());
    const auto earlierStates =
        std::ranges::count_if(card.arguments | std::views::take(input.argument), &ArgumentCard::isState);
    const at::Tensor given = argument.isState() ? past.states.at(static_cast<size_t>(earlierStates))
                                                : furtherInput(argument, card.input, frame, past);
    if (given.numel() != input.tensor.numel())
        return {};
    return given.to(input.tensor.scalar_type()).reshape(input.tensor.sizes()).contiguous();
}

} // namespace blindspot
