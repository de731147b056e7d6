#include "graph/fuser.h"
#include "graph/operators.h"
#include "graph/passes.h"

#include <ATen/WrapDimUtils.h>
#include <ATen/ops/arange.h>

#include <algorithm>
#include <ranges>

namespace blindspot {
namespace {

/// Whether the call only reorders, drops or adds rows, which run along the last axis. Those that it adds are zero.
bool movesRows(const Graph &graph, const Node &node) {
    if (!node.is({"reshape", "permute", "roll", "slice", "narrow", "pad", "constant_pad_nd"}) ||
        node.inputs().size() != 1)
        return false;
    const Value &input = graph[node.input()];
    const Value &output = graph[node.output()];
    if (input.rank() < 2 || output.rank() < 2 || input.size(-1) != output.size(-1) || input.elements() == 0)
        return false;
    const auto isLast = [&](int64_t axis) { return at::maybe_wrap_dim(axis, input.rank()) == input.rank() - 1; };
    if (node.is({"permute"}))
        return isLast(node.integers("dims").back());
    if (node.is({"roll"}))
        return !node.integers("dims").empty() && std::ranges::none_of(node.integers("dims"), isLast);
    if (node.is({"slice", "narrow"}))
        return !isLast(node.literal("dim").toInt());
    if (node.is({"reshape"}))
        return true;
    const c10::IValue &fill = node.literal("value");
    const Shape pads = node.integers("pad");
    return (node.is({"constant_pad_nd"}) || node.literal("mode").toStringRef() == "constant") &&
           (fill.isNone() || fill.toScalar().equal(0)) && !pads.empty() && pads.front() == 0;
}

Shape withOneColumn(Shape sizes) {
    sizes.back() = 1;
    return sizes;
}

class RowMoveFuser : public Fuser {
public:
    using Fuser::Fuser;

protected:
    bool fuse(const Node &node) override {
        std::vector<const Node *> after;
        const Node *linear = &node;
        for (; linear != nullptr && movesRows(graph_, *linear); linear = soleProducer(linear->input()))
            after.push_back(linear);
        if (linear == nullptr || !isConstantLinear(graph_, *linear) || graph_[linear->input()].rank() < 2)
            return false;
        std::vector<const Node *> before;
        ValueId input = linear->input();
        while (isMoved(input)) {
            before.push_back(soleProducer(input));
            input = before.back()->input();
        }
        if (before.empty() && after.empty())
            return false;
        // The rows are counted from 1, so that padding shows as 0. After the layer it would lack the bias.
        const at::Tensor taken = moved(countedRows(graph_[input]), before);
        const at::Tensor given = moved(countedRows(graph_[linear->output()]), after).contiguous();
        if (given.numel() == 0 || given.eq(0).any().item<bool>())
            return false;
        const at::Tensor rows = taken.take(given.sub(1)).sub(1).squeeze(-1);
        if (const at::Tensor read = rows.masked_select(rows.ge(0)); read.diff().gt(0).all().item<bool>())
            return false; // Rows that stay in order cost little, and leave the layer open to cones and tiles.
        graph_.addCall("blindspot::linear_of_rows",
                       {Argument::tensor(input), Argument::tensor(linear->tensor("weight")),
                        Argument::tensor(linear->tensor("bias")), Argument::tensor(graph_.addConstant(rows))},
                       node.output(), linear->module);
        return true;
    }

private:
    bool isMoved(ValueId value) const {
        return soleProducer(value) != nullptr && movesRows(graph_, *soleProducer(value));
    }

    static at::Tensor countedRows(const Value &value) {
        const Shape sizes = withOneColumn(value.sizes);
        return at::arange(1, elementCount(sizes) + 1, at::kLong).view(sizes);
    }

    /// The last of the calls comes first.
    at::Tensor moved(at::Tensor rows, const std::vector<const Node *> &calls) const {
        for (const Node *call : calls | std::views::reverse)
            rows = call->is({"reshape"}) ? rows.reshape(withOneColumn(graph_[call->output()].sizes))
                                         : callNode(*call, {rows}, at::kCPU).front();
        return rows;
    }
};

} // namespace

void fuseRowMoves(Graph &graph) {
    registerOperators();
    RowMoveFuser(graph).run();
}

} // namespace blindspot
