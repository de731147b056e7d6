#include "graph/trace/tracer.h"

#include "graph/passes.h"
#include "graph/trace/shapes.h"
#include "graph/unsupported.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/empty.h>

#include <numeric>
#include <ranges>

namespace blindspot {
namespace {

/// TorchScript's torch.tensor() asks for an empty tensor, and fills its memory directly.
bool mayBeFilledDirectly(const c10::OperatorHandle &op, const Stack &arguments) {
    constexpr int64_t LongestLiteral = 1 << 20;
    return op.schema().name() == "aten::empty" && elementCount(arguments.at(0).toIntVector()) <= LongestLiteral;
}

std::string describeCall(const Node &node) { return node.schema().name() + " " + placeOf(node.module); }

const c10::StorageImpl *memoryOf(const at::Tensor &tensor) { return tensor.storage().unsafeGetStorageImpl(); }

/// The calls that make what `value` comes from, or may write to it through another name. A model may ask for hundreds
/// of numbers, and each would otherwise cost a pass over the whole graph.
std::vector<Node> callsBehind(const Graph &graph, ValueId value) {
    std::vector<ValueId> sharesMemoryWith(graph.values.size());
    std::iota(sharesMemoryWith.begin(), sharesMemoryWith.end(), 0);
    const auto groupOf = [&](ValueId member) {
        while (sharesMemoryWith[member] != member)
            member = sharesMemoryWith[member] = sharesMemoryWith[sharesMemoryWith[member]];
        return member;
    };
    for (const Node &node : graph.nodes) {
        if (!node.mayReturnAlias() && node.writtenArguments().empty())
            continue;
        for (const std::vector<ValueId> &members : {node.inputs(), node.outputs}) {
            for (const ValueId member : members) {
                const ValueId group = groupOf(node.output());
                sharesMemoryWith[groupOf(member)] = group;
            }
        }
    }
    std::vector<bool> isNeeded(graph.values.size());
    isNeeded[groupOf(value)] = true;
    std::vector<Node> calls;
    for (const Node &node : graph.nodes | std::views::reverse) {
        if (std::ranges::none_of(node.outputs, [&](ValueId output) -> bool { return isNeeded[groupOf(output)]; }))
            continue;
        for (const ValueId input : node.inputs())
            isNeeded[groupOf(input)] = true;
        calls.push_back(node);
    }
    std::ranges::reverse(calls);
    return calls;
}

} // namespace

Graph Tracer::trace(const Value &pixels, const std::vector<Weight> &weights, std::vector<FrameInput> frameInputs) {
    const at::Tensor input = at::empty(pixels.sizes, at::device(at::kMeta).dtype(pixels.dtype));
    graph_.inputs = {define(input)};
    gradientCarriers_.insert(memoryOf(input));
    for (const auto &[name, tensor, unset] : weights) {
        if (!tensor.is_floating_point() || tensor.numel() == 0 || seen_.contains(tensor.unsafeGetTensorImpl()))
            continue;
        const ValueId value = addConstant(widened(tensor.detach()));
        seen_[tensor.unsafeGetTensorImpl()] = {tensor, value};
        gradientCarriers_.insert(memoryOf(standIns_[value]));
        graph_.weights.push_back({name, graph_[value].constant, value});
    }
    graph_.frameInputs = std::move(frameInputs);
    for (FrameInput &given : graph_.frameInputs) {
        given.value = addConstant(given.tensor);
        seen_[given.tensor.unsafeGetTensorImpl()] = {given.tensor, given.value};
    }
    const at::AutoGradMode asInPyTorch(true);
    graph_.output = valueOf(run(input));
    graph_.wasWidened = hasWidened();
    seen_.clear();
    return std::move(graph_);
}

ValueId Tracer::define(const at::Tensor &standIn) {
    standIns_.push_back(standIn);
    if (!standIn.defined())
        return graph_.addValue(at::kFloat, {0});
    graph_.values.push_back({standIn.scalar_type(), standIn.sizes().vec(), standIn.strides().vec(), {}});
    seen_[standIn.unsafeGetTensorImpl()] = {standIn, graph_.values.size() - 1};
    return graph_.values.size() - 1;
}

ValueId Tracer::addConstant(const at::Tensor &tensor) {
    const ValueId value = define(standIn({tensor.scalar_type(), tensor.sizes().vec(), tensor.strides().vec()}));
    graph_.values[value].constant = tensor;
    return value;
}

ValueId Tracer::valueOf(const at::Tensor &tensor) {
    if (const auto found = seen_.find(tensor.unsafeGetTensorImpl()); found != seen_.end())
        return found->second.second;
    if (tensor.is_meta())
        throw NeedsPlainRun("makes a tensor without calling an operator");
    if (tensor.dim() == 0) // A plain number, which may yet change.
        return addConstant(widened(tensor.detach().clone()));
    const ValueId value = addConstant(widened(tensor.detach()));
    seen_[tensor.unsafeGetTensorImpl()] = {tensor, value};
    return value;
}

Argument Tracer::argumentOf(const c10::IValue &value) {
    const auto idOf = [this](const c10::IValue &item) {
        return item.isTensor() && item.toTensor().defined() ? valueOf(item.toTensor()) : NoValue;
    };
    if (value.isTensor()) {
        const bool isNumber = value.toTensor().defined() && value.toTensor().unsafeGetTensorImpl()->is_wrapped_number();
        return isNumber ? Argument::of(value) : Argument::tensor(idOf(value));
    }
    if (!isListOfTensors(value))
        return Argument::of(value.isList() ? value.deepcopy() : value); // TorchScript changes lists in place.
    Argument list{value.isTensorList() ? Argument::Kind::TensorList : Argument::Kind::OptionalTensorList};
    std::ranges::transform(value.toListRef(), std::back_inserter(list.values), idOf);
    return list;
}

/// A traced module does its arithmetic on sizes with tensors of one number.
bool Tracer::isOnPlainNumbers(const c10::OperatorHandle &op, const Stack &arguments) const {
    const Tensors tensors = tensorsIn(arguments);
    const auto isNumber = [this](const at::Tensor &tensor) {
        return tensor.defined() && !tensor.is_meta() && tensor.dim() == 0 &&
               !seen_.contains(tensor.unsafeGetTensorImpl());
    };
    const Node call{&op};
    return !tensors.empty() && std::ranges::all_of(tensors, isNumber) && !op.hasTag(at::Tag::nondeterministic_seeded) &&
           (op.hasTag(at::Tag::pointwise) || call.is({"floor_divide", "to", "detach", "item", "_local_scalar_dense"}));
}

at::Tensor Tracer::evaluate(ValueId value, const Node &reader) {
    Graph needed{
        .values = graph_.values, .nodes = callsBehind(graph_, value), .inputs = graph_.inputs, .output = value};
    removeMutation(needed);
    canonicalise(needed);
    std::vector<int> uses = needed.useCounts();
    if (uses[needed.inputs.front()] > 0 || std::ranges::any_of(needed.nodes, &Node::isRandom))
        throw NeedsPlainRun("takes a size, a number or a branch from the pixels, with " + describeCall(reader));
    for (FrameInput &given : graph_.frameInputs)
        given.decidesGraph = given.decidesGraph || uses[given.value] > 0;
    for (const Node &node : needed.nodes) {
        Tensors inputs;
        for (const ValueId input : node.inputs()) {
            at::Tensor &held = needed.values[input].constant;
            inputs.push_back(--uses[input] == 0 ? std::move(held) : held);
        }
        const Tensors outputs = callNode(node, inputs, at::kCPU);
        for (size_t index = 0; index < node.outputs.size(); ++index)
            needed.values[node.outputs[index]].constant = outputs.at(index);
    }
    return needed[needed.output].constant;
}

/// Makes constants of them, so that other rounding cannot change a size later. Returns what resultsOf() takes.
Tensors Tracer::settleDecidingInputs(Node &node) {
    const std::vector<size_t> deciding = decidingInputs(graph_, node);
    Tensors inputs;
    node.replaceInputs([&](ValueId input) {
        if (std::ranges::find(deciding, inputs.size()) == deciding.end()) {
            inputs.push_back(standIns_[input]);
            return input;
        }
        return addConstant(inputs.emplace_back(evaluate(input, node)));
    });
    return inputs;
}

bool Tracer::carriesGradient(ValueId value) const { return gradientCarriers_.contains(memoryOf(standIns_[value])); }

void Tracer::record(Node node, const Tensors &outputs) {
    bool passesGradient = false;
    node.replaceInputs([&](ValueId input) {
        if (!carriesGradient(input))
            return input;
        if (at::GradMode::is_enabled()) {
            passesGradient = !node.name().starts_with("new_") && !node.name().ends_with("_like");
            return input;
        }
        return graph_.addCall("aten::detach", {Argument::tensor(input)}, define(standIns_[input].detach()),
                              node.module);
    });
    for (const at::Tensor &output : outputs) {
        node.outputs.push_back(define(output));
        if (passesGradient && output.defined() && (output.is_floating_point() || output.is_complex()))
            gradientCarriers_.insert(memoryOf(output));
    }
    graph_.nodes.push_back(std::move(node));
}

Stack Tracer::recordWrite(Node node, const at::Tensor &target) {
    const ValueId written = node.input();
    const bool changesShape = node.op->hasTag(at::Tag::inplace_view);
    if (!at::GradMode::is_enabled() && carriesGradient(written))
        throw NeedsPlainRun("hides a write from autograd, with " + describeCall(node));
    if (!target.is_meta() && target.dim() == 0 && target.storage().use_count() > 1 &&
        !seen_.contains(target.unsafeGetTensorImpl()))
        throw NeedsPlainRun("writes to a number that has two names, with " + describeCall(node));
    if (changesShape && !target.is_meta())
        throw NeedsPlainRun("changes the shape of a weight, with " + describeCall(node));
    if (changesShape) {
        // The target becomes another value, so the old one needs a stand-in that stays as it is.
        standIns_[written] = target.detach();
        Tensors inputs{target};
        for (const ValueId input : node.inputs() | std::views::drop(1))
            inputs.push_back(standIns_[input]);
        callBoxed(node, inputs, at::kMeta);
        record(std::move(node), {target});
    } else {
        seen_[target.unsafeGetTensorImpl()] = {target, written};
        record(std::move(node), {standIns_[written].detach()});
    }
    return {target};
}

Stack Tracer::inferResults(Node &node, const CallSite &site) {
    const Tensors inputs = settleDecidingInputs(node);
    const auto &returns = node.schema().returns();
    const auto isTensor = [](const c10::Argument &result) {
        return result.type()->kind() == c10::TypeKind::TensorType;
    };
    if (site.outputs.size() == returns.size() && !node.mayReturnAlias() && std::ranges::all_of(returns, isTensor)) {
        Stack declared;
        std::ranges::transform(site.outputs, std::back_inserter(declared), standIn);
        return declared;
    }
    if (node.is({"known"}))
        return {inputs.at(0).clone()};
    if (node.is({"view"}) && node.schema().overload_name().empty()) {
        // Stand-ins need not have the strides that made the view possible.
        node.op = findOperator("aten::reshape");
    }
    return resultsOf(node, inputs);
}

Stack Tracer::call(const c10::OperatorHandle &op, Stack arguments) {
    if (mayBeFilledDirectly(op, arguments) || isOnPlainNumbers(op, arguments)) {
        for (c10::IValue &argument : arguments)
            argument = argument.isDevice() ? at::Device(at::kCPU) : argument;
        op.callBoxed(arguments);
        if (op.schema().name() == "aten::empty")
            arguments.at(0).toTensor().zero_();
        return arguments;
    }
    const CallSite site = callSite();
    Node node{.op = findOperator(op.schema().name() + "." + op.schema().overload_name()), .module = site.module};
    for (const c10::IValue &argument : arguments)
        node.arguments.push_back(argumentOf(argument));
    if (const std::vector<size_t> written = node.writtenArguments(); !written.empty()) {
        if (written != std::vector<size_t>{0} || node.arguments[0].kind != Argument::Kind::Tensor ||
            node.schema().returns().size() != 1)
            throw NeedsPlainRun("writes to several tensors, or to an out argument, with " + describeCall(node));
        return recordWrite(std::move(node), arguments[0].toTensor());
    }
    if (node.mayReturnAlias() && node.arguments[0].kind == Argument::Kind::Tensor && !arguments[0].toTensor().is_meta())
        seen_[arguments[0].toTensor().unsafeGetTensorImpl()] = {arguments[0].toTensor(),
                                                                node.input()}; // A plain number no longer.
    Stack results = inferResults(node, site);
    const Tensors outputs = tensorsIn(results);
    // What hands back its own input has done nothing.
    const bool isNoOperation = outputs.size() == 1 && seen_.contains(outputs[0].unsafeGetTensorImpl());
    if (outputs.empty() || isNoOperation || node.is({"known"}))
        return results;
    for (c10::IValue &result : results)
        result = withTensorsChanged(result, [](const at::Tensor &output) { return output.detach(); });
    record(std::move(node), tensorsIn(results));
    return results;
}

} // namespace blindspot
