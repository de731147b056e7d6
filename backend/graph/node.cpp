#include "graph/gpu_quirks.h"
#include "graph/graph.h"

#include <ATen/core/dispatch/Dispatcher.h>

#include <algorithm>
#include <map>
#include <mutex>

namespace blindspot {
namespace {

const Argument *findArgument(const Node &node, std::string_view name) {
    const auto &declared = node.schema().arguments();
    for (size_t index = 0; index < declared.size(); ++index) {
        if (declared[index].name() == name)
            return &node.arguments[index];
    }
    return nullptr;
}

bool isFalseOrZero(const c10::IValue &value) {
    return (value.isBool() && !value.toBool()) || (value.isDouble() && value.toDouble() == 0);
}

c10::IValue boxed(const Argument &argument, Tensors::const_iterator &next, at::Device device) {
    switch (argument.kind) {
    case Argument::Kind::Literal:
        return argument.literal.isDevice() ? device : argument.literal;
    case Argument::Kind::Tensor:
        return *next++;
    case Argument::Kind::TensorList: {
        c10::List<at::Tensor> list;
        for (size_t i = 0; i < argument.values.size(); ++i)
            list.push_back(*next++);
        return list;
    }
    case Argument::Kind::OptionalTensorList: {
        c10::List<std::optional<at::Tensor>> list;
        for (const ValueId value : argument.values)
            list.push_back(value == NoValue ? std::nullopt : std::optional(*next++));
        return list;
    }
    }
    return {};
}

} // namespace

const c10::FunctionSchema &Node::schema() const { return op->schema(); }

std::string_view Node::name() const {
    const std::string_view qualified = schema().name();
    return qualified.substr(qualified.find("::") + 2);
}

bool Node::is(std::initializer_list<std::string_view> names) const {
    return std::ranges::find(names, name()) != names.end();
}

bool Node::isRandom() const {
    const bool isSwitchedOff = isFalseOrZero(literal("train")) || isFalseOrZero(literal("training")) ||
                               isFalseOrZero(literal("dropout_p")) || isFalseOrZero(literal("p"));
    return op->hasTag(at::Tag::nondeterministic_seeded) && !isSwitchedOff;
}

bool Node::isPointwise() const {
    // Many composite operators are pointwise without carrying the tag.
    return !isRandom() &&
           (op->hasTag(at::Tag::pointwise) ||
            is({"gelu",        "softplus", "hardswish",    "hardsigmoid", "hardtanh", "relu6",    "leaky_relu",
                "elu",         "selu",     "mish",         "log_sigmoid", "to",       "_to_copy", "detach",
                "masked_fill", "square",   "floor_divide", "_add_relu",   "__and__",  "__or__"}) ||
            (is({"where"}) && arguments.size() == 3));
}

std::vector<size_t> Node::writtenArguments() const {
    std::vector<size_t> written;
    const auto &declared = schema().arguments();
    for (size_t index = 0; index < declared.size(); ++index) {
        if (declared[index].alias_info() != nullptr && declared[index].alias_info()->isWrite())
            written.push_back(index);
    }
    return written;
}

bool Node::declaresAlias() const {
    return std::ranges::any_of(schema().returns(), [](const auto &result) { return result.alias_info() != nullptr; });
}

bool Node::mayReturnAlias() const {
    // These can hand back their input, or a view of it, though their schemas do not say so.
    return declaresAlias() ||
           is({"dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout", "type_as", "_unsafe_view",
               "unsafe_split", "unsafe_chunk", "unsafe_split_with_sizes", "broadcast_tensors", "meshgrid", "einsum",
               "atleast_1d", "atleast_2d", "atleast_3d", "sum_to_size", "cartesian_prod"});
}

std::vector<ValueId> Node::inputs() const {
    std::vector<ValueId> all;
    for (const Argument &argument : arguments)
        std::ranges::copy_if(argument.values, std::back_inserter(all), [](ValueId value) { return value != NoValue; });
    return all;
}

const c10::IValue &Node::literal(std::string_view argument) const {
    static const c10::IValue none;
    const Argument *found = findArgument(*this, argument);
    return found != nullptr ? found->literal : none;
}

ValueId Node::tensor(std::string_view argument) const {
    const Argument *found = findArgument(*this, argument);
    return found != nullptr && found->kind == Argument::Kind::Tensor ? found->values.front() : NoValue;
}

Shape Node::integers(std::string_view argument) const {
    const c10::IValue &value = literal(argument);
    if (value.isInt())
        return {value.toInt()};
    return value.isIntList() ? value.toIntVector() : Shape{};
}

Argument &Node::argument(std::string_view name) {
    const Argument *found = findArgument(*this, name);
    if (found == nullptr)
        throw std::runtime_error(schema().name() + " has no argument '" + std::string(name) + "'");
    return arguments[static_cast<size_t>(found - arguments.data())];
}

void Node::replaceInputs(const std::function<ValueId(ValueId)> &replacement) {
    for (Argument &argument : arguments) {
        for (ValueId &value : argument.values) {
            if (value != NoValue)
                value = replacement(value);
        }
    }
}

const c10::OperatorHandle *findOperator(std::string_view op) {
    static std::mutex mutex;
    static std::map<std::string, c10::OperatorHandle, std::less<>> found;
    const std::scoped_lock lock(mutex);
    if (const auto known = found.find(op); known != found.end())
        return &known->second;
    const size_t dot = op.find('.');
    const std::string overload(dot == std::string_view::npos ? "" : op.substr(dot + 1));
    const auto handle = c10::Dispatcher::singleton().findSchema(
        {std::string(op.substr(0, dot)), overload == "default" ? "" : overload});
    return handle ? &found.emplace(op, *handle).first->second : nullptr;
}

Node makeNode(std::string_view op, std::vector<Argument> arguments, std::vector<ValueId> outputs, std::string module) {
    const c10::OperatorHandle *handle = findOperator(op);
    if (handle == nullptr)
        throw std::runtime_error("this LibTorch has no operator " + std::string(op));
    while (arguments.size() < handle->schema().arguments().size()) {
        const c10::Argument &declared = handle->schema().arguments()[arguments.size()];
        const std::optional<c10::IValue> &usual = declared.default_value();
        if (!usual)
            throw std::runtime_error(handle->schema().name() + " needs its argument '" + declared.name() + "'");
        arguments.push_back(Argument::of(*usual));
    }
    return {handle, std::move(arguments), std::move(outputs), std::move(module)};
}

Stack callBoxed(const Node &node, const Tensors &inputs, at::Device device) {
    const auto &declared = node.schema().arguments();
    Stack stack;
    auto next = inputs.begin();
    for (size_t index = 0; index < declared.size(); ++index) {
        stack.push_back(boxed(node.arguments[index], next, device));
        const c10::AliasInfo *alias = declared[index].alias_info();
        if (alias != nullptr && alias->isWrite() && !device.is_meta())
            stack.back() = stack.back().toTensor().clone();
        else if (stack.back().isNone() && declared[index].name() == "device" && inputs.empty())
            stack.back() = device;
    }
    callOn(device, node, stack);
    return stack;
}

Tensors tensorsIn(const Stack &stack) {
    Tensors outputs;
    for (const c10::IValue &returned : stack) {
        if (returned.isTensorList()) {
            for (const at::Tensor &tensor : returned.toTensorVector())
                outputs.push_back(tensor);
        } else if (returned.isTensor()) {
            outputs.push_back(returned.toTensor());
        }
    }
    return outputs;
}

Tensors callNode(const Node &node, const Tensors &inputs, at::Device device) {
    return tensorsIn(callBoxed(node, inputs, device));
}

} // namespace blindspot
