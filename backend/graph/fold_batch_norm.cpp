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

} // namespace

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
