#include "engine/kernels/attention_loops.h"
#include "engine/kernels/autograd_cost.h"
#include "engine/kernels/kernels.h"
#include "engine/kernels/product_loops.h"
#include "graph/passes.h"

#include <ATen/ExpandUtils.h>

#include <ranges>

namespace blindspot {
namespace {

constexpr size_t TokenInputs = 3; ///< The query, the key and the value. Biases follow.

at::Tensor withAdjacentLast(const at::Tensor &tensor) { return tensor.stride(-1) == 1 ? tensor : tensor.contiguous(); }

at::Tensor withFourAxes(const at::Tensor &tensor) {
    return withAdjacentLast(tensor.dim() == 4 ? tensor : tensor.unsqueeze(1));
}

class AttentionKernel : public NodeKernel {
public:
    AttentionKernel(const Program &program, const Node &node) : NodeKernel(program, node), inputs_(node.inputs()) {}

    Cost cost() const override {
        Cost cost = autogradCost(program_, node_);
        const Value &key = graph_[inputs_[1]];
        const auto valueBytes = static_cast<int64_t>(at::elementSize(key.dtype));
        cost.keptBytes = output().bytes() / output().size(-1) * 2 +
                         valueBytes * attention::keptWeights(key.elements() / key.size(-1) / key.size(-2),
                                                             output().size(-2), key.size(-2), valueBytes);
        cost.forwardScratch = cost.backwardScratch =
            attention::scratchElements(key.size(-2), std::max(key.size(-1), output().size(-1))) * valueBytes;
        if (output().rank() == 4)
            cost.outputStrides = {output().elements() / output().size(0), output().size(3),
                                  output().size(1) * output().size(3), 1};
        return cost;
    }

    Tensors run(Tensors inputs, Pullback *pullback) const override {
        const c10::IValue &scale = node_.literal("scale");
        attention::Inputs given{withFourAxes(inputs[0]), withFourAxes(inputs[1]), withFourAxes(inputs[2])};
        given.scale = scale.isNone() ? 1 / std::sqrt(static_cast<double>(inputs[0].size(-1))) : scale.toDouble();
        given.zeroesMaskedRows = !node_.is({"attend"});
        Shape scores = inputs[0].sizes().vec();
        scores.back() = inputs[1].size(-2);
        for (const at::Tensor &bias : inputs | std::views::drop(TokenInputs)) {
            const at::Tensor byKey = withAdjacentLast(bias.expand(at::infer_size(bias.sizes(), {scores.back()})));
            given.biases.push_back(scores.size() == 4 ? byKey.expand(scores) : byKey.expand(scores).unsqueeze(1));
        }
        const attention::Result result = attention::attend(given, pullback != nullptr);
        if (pullback != nullptr) {
            *pullback = [this, given, result](Tensors gradients, GradientSink &sink) {
                Tensors found = attention::pullBack(given, result, withFourAxes(gradients[0]));
                for (size_t position = 0; position < TokenInputs; ++position) {
                    if (program_.needsGradient(inputs_[position]))
                        sink.add(position, withOwnAxes(std::move(found[position])));
                }
            };
        }
        return {withOwnAxes(result.output)};
    }

private:
    at::Tensor withOwnAxes(at::Tensor tensor) const {
        return output().rank() == 4 ? std::move(tensor) : tensor.squeeze(1).tensor_data();
    }

    std::vector<ValueId> inputs_;
};

} // namespace

std::unique_ptr<Kernel> makeAttentionKernel(const Program &program, const Node &node) {
    if (!node.is({"attend", "scaled_dot_product_attention"}) || !program.usesCpuLoops() ||
        (!node.is({"attend"}) && node.literal("is_causal").toBool()))
        return nullptr;
    const Graph &graph = program.graph();
    const std::vector<ValueId> inputs = node.inputs();
    const Value &query = graph[inputs[0]];
    const Value &key = graph[inputs[1]];
    const Value &value = graph[inputs[2]];
    if (!suitsAttention(query, value) || !product::areFastest(query.dtype) || key.rank() != query.rank() ||
        value.rank() != query.rank())
        return nullptr;
    Shape scores = query.sizes;
    scores.back() = key.size(-2);
    const auto hasSameHeads = [&](const Value &other) {
        return other.dtype == query.dtype && std::equal(scores.begin(), scores.end() - 2, other.sizes.begin());
    };
    const auto isFrozenBias = [&](ValueId bias) {
        return !program.needsGradient(bias) && graph[bias].dtype == query.dtype &&
               at::is_expandable_to(graph[bias].sizes, scores);
    };
    if (!hasSameHeads(key) || !hasSameHeads(value) || key.size(-1) != query.size(-1) ||
        key.size(-2) != value.size(-2) || !std::ranges::all_of(inputs | std::views::drop(TokenInputs), isFrozenBias))
        return nullptr;
    return std::make_unique<AttentionKernel>(program, node);
}

} // namespace blindspot
