#include "graph/convolution.h"
#include "graph/passes.h"

#include <algorithm>
#include <map>

namespace blindspot {
namespace {

/// Gives float32 values a bfloat16 twin. Twins that nothing reads are removed afterwards.
class PrecisionLowerer {
public:
    explicit PrecisionLowerer(Graph &graph) : graph_(graph), isMadeLow_(graph.values.size()) {}

    void run() {
        for (Node &node : std::exchange(graph_.nodes, {})) {
            if (!runsLow(node)) {
                graph_.nodes.push_back(std::move(node));
                continue;
            }
            const ValueId full = node.output();
            const ValueId low = graph_.addValue(at::kBFloat16, graph_[full].sizes);
            const std::string module = node.module;
            node.replaceInputs([&](ValueId input) { return twinOf(input, module); });
            node.outputs = {low};
            graph_.nodes.push_back(std::move(node));
            graph_.addCall("aten::to.dtype", {Argument::tensor(low), Argument::of(at::kFloat)}, full, module);
            twins_[full] = low;
            isMadeLow_[full] = true;
        }
        graph_.removeDeadCode();
    }

private:
    bool runsLow(const Node &node) const {
        if (node.outputs.size() != 1 || graph_[node.output()].dtype != at::kFloat)
            return false;
        if (Convolution::of(graph_, node) || node.is({"linear"}))
            return true;
        // Sums, normalisations and sampling positions need float32's digits, so only these follow.
        return node.is({"relu", "_add_relu", "max_pool2d", "reshape", "permute", "cat", "silu", "gelu", "hardtanh",
                        "hardswish", "leaky_relu"}) &&
               std::ranges::all_of(node.inputs(), [&](ValueId input) -> bool { return isMadeLow_[input]; });
    }

    ValueId twinOf(ValueId value, const std::string &module) {
        if (!twins_.contains(value)) {
            const at::Tensor constant = graph_[value].constant;
            twins_[value] =
                constant.defined()
                    ? graph_.addConstant(constant.to(at::kBFloat16))
                    : graph_.addCall("aten::to.dtype", {Argument::tensor(value), Argument::of(at::kBFloat16)},
                                     graph_.addValue(at::kBFloat16, graph_[value].sizes), module);
        }
        return twins_[value];
    }

    Graph &graph_;
    std::vector<bool> isMadeLow_;
    std::map<ValueId, ValueId> twins_;
};

} // namespace

void useBfloat16(Graph &graph) { PrecisionLowerer(graph).run(); }

} // namespace blindspot
