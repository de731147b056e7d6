#include "graph/fuser.h"
#include "graph/operators.h"
#include "graph/passes.h"

#include <algorithm>
#include <numeric>

namespace blindspot {
namespace {

Shape withoutLeadingOnes(Shape sizes) {
    sizes.erase(sizes.begin(), std::ranges::find_if(sizes, [](int64_t size) { return size != 1; }));
    return sizes;
}

std::vector<bool> whatFollowsPixels(const Graph &graph) {
    std::vector<bool> follows(graph.values.size());
    for (const ValueId input : graph.inputs)
        follows[input] = true;
    for (const Node &node : graph.nodes) {
        for (const ValueId output : node.outputs)
            follows[output] = std::ranges::any_of(node.inputs(), [&](ValueId input) { return follows[input]; });
    }
    return follows;
}

class AttentionFuser : public Fuser {
public:
    AttentionFuser(Graph &graph, std::vector<bool> followsPixels)
        : Fuser(graph), followsPixels_(std::move(followsPixels)) {}

protected:
    bool fuse(const Node &node) override {
        const Node *softmax = isBatchedProduct(&node) ? soleProducer(node.input()) : nullptr;
        if (softmax == nullptr || !softmax->is({"softmax", "_softmax"}))
            return false;
        const Value &scores = graph_[softmax->input()];
        if ((softmax->literal("dim").toInt() + 1) % scores.rank() != 0 || scores.dtype != graph_[node.output()].dtype)
            return false;
        std::vector<ValueId> biases;
        double scale = 1;
        const Node *product = soleProducer(unscaled(unbiased(softmax->input(), biases), scale));
        if (!isBatchedProduct(product) || graph_[product->output()].sizes != scores.sizes ||
            graph_[product->output()].dtype != scores.dtype)
            return false;
        const ValueId query = unscaled(product->input(), scale);
        const ValueId value = node.inputs()[1];
        if (!suitsAttention(graph_[query], graph_[value]))
            return false;
        for (ValueId &bias : biases) {
            if (graph_[bias].rank() > scores.rank())
                bias = graph_.addReshape(bias, withoutLeadingOnes(graph_[bias].sizes), node.module);
        }
        Shape order(scores.sizes.size());
        std::iota(order.begin(), order.end(), 0);
        std::swap(order.back(), order[order.size() - 2]);
        const ValueId key = graph_.addPermute(product->inputs()[1], order, node.module);
        graph_.addCall("blindspot::attend",
                       {Argument::tensor(query), Argument::tensor(key), Argument::tensor(value), Argument::list(biases),
                        Argument::of(scale)},
                       node.output(), node.module);
        return true;
    }

private:
    /// Of two stacks of matrices, neither of which is broadcast.
    bool isBatchedProduct(const Node *node) const {
        if (node == nullptr || !node->is({"matmul", "bmm"}))
            return false;
        const Shape &one = graph_[node->input()].sizes;
        const Shape &other = graph_[node->inputs()[1]].sizes;
        return one.size() > 2 && one.size() == other.size() && std::equal(one.begin(), one.end() - 2, other.begin());
    }

    /// Goes back over sums with what no pixel affects, and over reshapes that add or drop leading axes of 1.
    ValueId unbiased(ValueId value, std::vector<ValueId> &biases) const {
        while (const Node *node = soleProducer(value)) {
            const std::vector<ValueId> inputs = node->inputs();
            const bool isSum = node->is({"add"}) && inputs.size() == 2 &&
                               node->literal("alpha").toScalar().toDouble() == 1 && !followsPixels_[inputs[1]] &&
                               graph_[inputs[1]].dtype == graph_[value].dtype;
            if ((!isSum && !node->is({"reshape"})) ||
                withoutLeadingOnes(graph_[inputs[0]].sizes) != withoutLeadingOnes(graph_[value].sizes))
                break;
            if (isSum)
                biases.insert(biases.begin(), inputs[1]);
            value = inputs[0];
        }
        return value;
    }

    /// Goes back over a product with a plain number.
    ValueId unscaled(ValueId value, double &scale) const {
        const Node *node = soleProducer(value);
        if (node == nullptr || !node->is({"mul", "div"}) || node->inputs().size() != 1 ||
            node->arguments[0].values.empty() || node->literal("rounding_mode").isString() ||
            graph_[node->input()].dtype != graph_[value].dtype)
            return value;
        const c10::IValue &other = node->literal("other");
        const double number = other.isTensor() ? other.toTensor().item<double>() : other.toScalar().toDouble();
        scale *= node->is({"mul"}) ? number : 1 / number;
        return node->input();
    }

    std::vector<bool> followsPixels_;
};

} // namespace

bool suitsAttention(const Value &query, const Value &value) {
    constexpr int64_t Lanes = 8;
    return (query.dtype == at::kFloat || query.dtype == at::kDouble) && (query.rank() == 3 || query.rank() == 4) &&
           query.elements() > 0 && value.elements() > 0 && query.size(-1) % Lanes == 0 && value.size(-1) % Lanes == 0;
}

void fuseAttention(Graph &graph) {
    registerOperators();
    AttentionFuser(graph, whatFollowsPixels(graph)).run();
}

} // namespace blindspot
