#include "graph/convolution.h"
#include "graph/passes.h"

namespace blindspot {
namespace {

/// y = x * scale + shift, for each channel, in double precision.
struct Affine {
    at::Tensor scale;
    at::Tensor shift;
};

bool isConstantOrAbsent(const Graph &graph, ValueId value) {
    return value == NoValue || graph[value].constant.defined();
}

std::optional<Affine> frozenBatchNorm(const Graph &graph, const Node &node, const std::vector<int> &uses) {
    const bool isFrozen = node.is({"_native_batch_norm_legit_no_training"}) ||
                          (node.is({"batch_norm"}) && !node.literal("training").toBool());
    if (!isFrozen || node.tensor("running_var") == NoValue || graph[node.input()].rank() < 2)
        return {};
    for (const char *name : {"weight", "bias", "running_mean", "running_var"}) {
        if (!isConstantOrAbsent(graph, node.tensor(name)))
            return {};
    }
    for (size_t index = 1; index < node.outputs.size(); ++index) {
        if (uses[node.outputs[index]] > 0)
            return {};
    }
    const auto read = [&](const char *name) { return graph[node.tensor(name)].constant.to(at::kDouble); };
    at::Tensor scale = read("running_var").add(node.literal("eps").toDouble()).rsqrt();
    if (node.tensor("weight") != NoValue)
        scale = scale.mul(read("weight"));
    const at::Tensor shift = read("running_mean").mul(scale).neg();
    return Affine{scale, node.tensor("bias") != NoValue ? shift.add(read("bias")) : shift};
}

bool canAbsorb(const Graph &graph, const Node &node) {
    const auto convolution = Convolution::of(graph, node);
    return convolution && !convolution->isTransposed && graph[node.tensor("weight")].constant.defined() &&
           isConstantOrAbsent(graph, node.tensor("bias"));
}

/// As [channels, 1, ...], with that many axes.
at::Tensor alongFirstAxis(const at::Tensor &channels, int64_t axes) {
    Shape sizes(static_cast<size_t>(axes), 1);
    sizes.front() = channels.numel();
    return channels.view(sizes);
}

void absorb(Graph &graph, Node &convolution, Affine affine, const std::vector<int> &uses) {
    const ValueId oldWeight = convolution.tensor("weight");
    const at::Tensor weight = graph[oldWeight].constant;
    if (const ValueId bias = convolution.tensor("bias"); bias != NoValue)
        affine.shift = affine.shift.add(graph[bias].constant.mul(affine.scale));
    const at::Tensor scaled = weight.mul(alongFirstAxis(affine.scale, weight.dim())).to(weight.scalar_type());
    convolution.argument("weight") = Argument::tensor(graph.addConstant(scaled));
    convolution.argument("bias") = Argument::tensor(graph.addConstant(affine.shift.to(weight.scalar_type())));
    // Freed now, so that the model is never in memory twice.
    if (oldWeight < uses.size() && uses[oldWeight] == 1)
        graph.values[oldWeight].constant.reset();
}

/// The call that makes `value`, before any permutes, if nothing else reads what it makes. `axis` follows them back.
size_t sourceOfAxis(const Graph &graph, ValueId value, int64_t &axis, const std::vector<int> &uses,
                    const std::vector<size_t> &producers) {
    while (uses[value] == 1 && producers[value] != NoValue) {
        const Node &node = graph.nodes[producers[value]];
        if (!node.is({"permute"}))
            return producers[value];
        axis = node.integers("dims").at(static_cast<size_t>(axis));
        value = node.input();
    }
    return NoValue;
}

/// Whether the call has constant weights, with a row for each place on that axis of its result.
bool hasChannelsOn(const Graph &graph, const Node &node, int64_t axis) {
    if (isConstantLinear(graph, node))
        return axis == graph[node.output()].rank() - 1;
    return axis == 1 && canAbsorb(graph, node);
}

} // namespace

bool isConstantLinear(const Graph &graph, const Node &node) {
    if (!node.is({"linear"}))
        return false;
    const Value &weight = graph[node.tensor("weight")];
    const ValueId bias = node.tensor("bias");
    return weight.constant.defined() && weight.rank() == 2 && isConstantOrAbsent(graph, bias) &&
           (bias == NoValue || graph[bias].rank() == 1);
}

void foldScales(Graph &graph) {
    const std::vector<int> uses = graph.useCounts();
    const std::vector<size_t> producers = graph.producers();
    const auto constantOf = [&](ValueId value) {
        const size_t producer = producers[value];
        const bool isReshaped = producer != NoValue && graph.nodes[producer].is({"reshape"});
        return graph[isReshaped ? graph.nodes[producer].input() : value].constant;
    };
    for (Node &node : graph.nodes) {
        const std::vector<ValueId> factors = node.inputs();
        if (!node.is({"mul"}) || factors.size() != 2)
            continue;
        const size_t place = constantOf(factors[0]).defined() ? 0 : 1;
        const at::Tensor scale = constantOf(factors[place]);
        const Shape &sizes = graph[factors[place]].sizes;
        const Value &scaled = graph[factors[1 - place]];
        const Value &result = graph[node.output()];
        if (!scale.defined() || scale.numel() < 2 || scale.scalar_type() != scaled.dtype ||
            !at::isFloatingType(scaled.dtype) || scaled.sizes != result.sizes ||
            std::ranges::max(sizes) != scale.numel())
            continue;
        int64_t axis = scaled.rank() - (sizes.end() - std::ranges::max_element(sizes));
        const size_t layer = sourceOfAxis(graph, factors[1 - place], axis, uses, producers);
        if (layer == NoValue || !hasChannelsOn(graph, graph.nodes[layer], axis))
            continue;
        const at::Tensor channels = scale.flatten().to(at::kDouble);
        absorb(graph, graph.nodes[layer], {channels, channels.new_zeros(channels.sizes())}, uses);
        node = makeNode("aten::reshape", {Argument::tensor(factors[1 - place]), Argument::of(result.sizes)},
                        node.outputs, node.module);
    }
    graph.removeDeadCode();
}

void foldBatchNorm(Graph &graph) {
    const std::vector<int> uses = graph.useCounts();
    std::vector<size_t> producers = graph.producers();
    for (Node &node : graph.nodes) {
        const std::optional<Affine> affine = frozenBatchNorm(graph, node, uses);
        if (!affine)
            continue;
        const ValueId input = node.input();
        const size_t producer = producers[input];
        if (producer != NoValue && uses[input] == 1 && canAbsorb(graph, graph.nodes[producer])) {
            absorb(graph, graph.nodes[producer], *affine, uses);
            std::swap(graph.nodes[producer].outputs.front(), node.outputs.front()); // Leaves `node` dead.
            producers[graph.nodes[producer].output()] = producer;
        } else if (graph[input].dtype == at::kFloat || graph[input].dtype == at::kDouble) {
            const auto constant = [&](const at::Tensor &channels) {
                return Argument::tensor(
                    graph.addConstant(alongFirstAxis(channels, graph[input].rank() - 1).to(graph[input].dtype)));
            };
            node =
                makeNode("aten::addcmul", {constant(affine->shift), Argument::tensor(input), constant(affine->scale)},
                         {node.output()}, node.module);
        }
    }
    graph.removeDeadCode();
}

} // namespace blindspot
