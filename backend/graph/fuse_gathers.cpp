#include "graph/fuser.h"
#include "graph/operators.h"
#include "graph/passes.h"

#include <ATen/ops/arange.h>

namespace blindspot {
namespace {

class GatherFuser : public Fuser {
public:
    using Fuser::Fuser;

private:
    static bool isAlongRows(const Node &node) {
        const Shape axes = node.integers("dim");
        return axes == Shape{0} || axes == Shape{-2};
    }

    bool addsRows(const Node &node) const {
        return node.is({"index_add", "index_add_"}) && graph_[node.input()].rank() == 2 && isAlongRows(node) &&
               graph_[node.tensor("index")].rank() == 1 && node.literal("alpha").toScalar().equal(1) &&
               graph_[node.tensor("source")].elements() > 0 && at::isFloatingType(graph_[node.output()].dtype);
    }

    bool gathersRows(const Node &node) const {
        const std::vector<ValueId> inputs = node.inputs();
        if (inputs.size() != 2 || graph_[inputs[0]].rank() != 2 || graph_[inputs[1]].rank() != 1)
            return false;
        return node.is({"index"}) ? node.arguments[1].values.front() != NoValue
                                  : node.is({"index_select"}) && isAlongRows(node);
    }

    /// An index may be negative or a mask, so it is applied to the rows' numbers.
    ValueId sourcesOf(const Node &gather) {
        if (gather.is({"index_select"}))
            return gather.tensor("index");
        const ValueId numbers = graph_.addConstant(at::arange(graph_[gather.input()].size(0), at::kLong));
        const Argument indices{Argument::Kind::OptionalTensorList, {}, {gather.inputs()[1]}};
        return graph_.addCall("aten::index.Tensor", {Argument::tensor(numbers), indices},
                              graph_.addValue(at::kLong, {graph_[gather.output()].size(0)}), gather.module);
    }

    /// With the gathered rows as the factor `side` of the product.
    bool fuseSide(const Node &node, const Node &product, size_t side) {
        const Value &products = graph_[product.output()];
        const Node *gather = soleProducer(product.inputs()[side]);
        const ValueId weights = product.inputs()[1 - side];
        if (gather == nullptr || !gathersRows(*gather) || graph_[gather->output()].sizes != products.sizes ||
            graph_[gather->output()].dtype != products.dtype || graph_[weights].dtype != products.dtype ||
            graph_[weights].sizes != Shape{products.size(0), 1})
            return false;
        const ValueId sources = sourcesOf(*gather);
        const ValueId flatWeights = graph_.addReshape(weights, {products.size(0)}, node.module);
        graph_.addCall("blindspot::gather_add",
                       {Argument::tensor(gather->input()), Argument::tensor(sources), Argument::tensor(flatWeights),
                        Argument::tensor(node.input()), Argument::tensor(node.tensor("index"))},
                       node.output(), node.module);
        return true;
    }

protected:
    bool fuse(const Node &node) override {
        const Node *product = addsRows(node) ? soleProducer(node.tensor("source")) : nullptr;
        if (product == nullptr || !product->is({"mul"}) || product->inputs().size() != 2)
            return false;
        return fuseSide(node, *product, 0) || fuseSide(node, *product, 1);
    }
};

} // namespace

void fuseGathers(Graph &graph) {
    registerOperators();
    GatherFuser(graph).run();
}

} // namespace blindspot
