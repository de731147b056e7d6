#include "attack/model/diagnosis.h"

#include "graph/unsupported.h"

#include <ATen/core/function_schema.h>
#include <ATen/ops/aminmax.h>

#include <ranges>

namespace blindspot {
namespace {

/// Not a number if any value is not.
double largestMagnitude(const at::Tensor &tensor) {
    if (!tensor.defined() || tensor.numel() == 0 || (!tensor.is_floating_point() && !tensor.is_complex()))
        return 0;
    const auto [least, most] = at::aminmax(tensor.is_complex() ? tensor.abs() : tensor);
    return least.abs().maximum(most.abs()).item<double>();
}

/// Whether the call's outputs change with its inputs in a way that no gradient shows.
bool hidesGradient(const Graph &graph, const Node &node) {
    return stopsGradient(node) || at::isIntegralType(graph[node.output()].dtype, /*includeBool=*/true) ||
           node.name().find("fake_quantize") != std::string_view::npos || node.literal("rounding_mode").isString() ||
           node.is({"round", "round_", "floor", "floor_", "ceil", "ceil_", "trunc", "trunc_", "sign", "sign_", "sgn",
                    "floor_divide", "run_plainly"});
}

} // namespace

void Diagnosis::afterForward(size_t node, const Tensors &outputs) {
    const auto holdsNotANumber = [](const at::Tensor &output) { return std::isnan(largestMagnitude(output)); };
    if (!firstNotANumber_ && std::ranges::any_of(outputs, holdsNotANumber))
        firstNotANumber_ = node;
}

void Diagnosis::beforeBackward(size_t /*node*/, const Tensors &outputGradients) {
    arriving_ = 0;
    for (const at::Tensor &gradient : outputGradients)
        arriving_ += largestMagnitude(gradient);
    wasFiniteSoFar_ = wasFiniteSoFar_ && std::isfinite(arriving_);
}

void Diagnosis::afterBackward(size_t node, const Tensors &inputGradients) {
    for (size_t place = 0; const ValueId input : program_.inputs(node)) {
        const double leaving = largestMagnitude(inputGradients[place++]);
        if (!std::isfinite(leaving) && std::exchange(wasFiniteSoFar_, false))
            firstToSpoil_ = node;
        if (leaving == 0 && arriving_ > 0 && program_.needsGradient(input))
            cuts_.emplace_back(node, input);
    }
}

std::string Diagnosis::describe(size_t node) const {
    const Node &call = program_.graph().nodes[node];
    return call.schema().name() + (call.is({"detach"}) ? ", or a no_grad region, " : " ") + placeOf(call.module);
}

std::string Diagnosis::originOfNonFinite() const {
    if (firstToSpoil_)
        return "They start in the backward pass of " + describe(*firstToSpoil_) + ".";
    return firstNotANumber_ ? "They start in the forward pass of " + describe(*firstNotANumber_) + "."
                            : "They start in the loss, or in the model's output.";
}

std::string Diagnosis::causeOfZero(size_t view) const {
    const Graph &graph = program_.graph();
    std::vector<bool> depends(graph.values.size());
    std::vector<bool> follows(graph.values.size()); // Those that a gradient could come back from.
    depends[graph.inputs.at(view)] = follows[graph.inputs[view]] = true;
    std::optional<size_t> lastBlock;
    for (size_t index = 0; index < graph.nodes.size(); ++index) {
        const Node &node = graph.nodes[index];
        const auto anyInput = [&](const std::vector<bool> &flags) {
            return std::ranges::any_of(program_.inputs(index), [&](ValueId input) { return flags[input]; });
        };
        const bool blocks = stopsGradient(node) || at::isIntegralType(graph[node.output()].dtype, true);
        if (blocks && anyInput(follows))
            lastBlock = index;
        for (const ValueId output : node.outputs) {
            depends[output] = anyInput(depends);
            follows[output] = anyInput(follows) && !blocks;
        }
    }
    if (!depends[graph.output])
        return "The model's output does not depend on them.";
    if (!follows[graph.output] && lastBlock)
        return "It is cut by " + describe(*lastBlock) + ".";
    // Where the views are joined and taken apart again, each seems to follow all, and the joining is no cause.
    bool endsAtJoin = false;
    for (const auto &[node, input] : cuts_ | std::views::reverse) {
        if (follows[input] && !graph.nodes[node].is({"cat", "stack", "paste"}))
            return "It is cut by " + describe(node) + ".";
        endsAtJoin = endsAtJoin || follows[input];
    }
    if (lastBlock && graph.nodes[*lastBlock].is({"detach", "to", "_to_copy"}))
        return "It is cut by " + describe(*lastBlock) + ".";
    return endsAtJoin ? "The loss does not depend on what the model makes of them." : "";
}

/// The model is blamed only for a call that it makes.
std::string causeOfMismatch(const Program &program) {
    const Graph &graph = program.graph();
    for (const size_t index : program.stepNodes()) {
        const Node &node = graph.nodes[index];
        const auto hasGradient = [&](ValueId input) {
            return program.varies(input) && at::isFloatingType(graph[input].dtype);
        };
        if (node.module != "(card)" && hidesGradient(graph, node) &&
            std::ranges::any_of(program.inputs(index), hasGradient))
            return "Look for a branch that is detached, rounded or under no_grad" +
                   (node.is({"run_plainly"}) ? "." : ", such as at " + callName(node) + ".");
    }
    return "Nothing in the model is detached or rounded, so unless its output jumps between close images, the fault "
           "is Blindspot's or PyTorch's; please report it.";
}

} // namespace blindspot
