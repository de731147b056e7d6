#include "attack/model/soundness.h"

#include "core/text.h"
#include "graph/unsupported.h"

#include <algorithm>

namespace blindspot {
namespace {

bool isInTrainingMode(const Node &node) {
    if (node.is({"batch_norm"}))
        return node.literal("training").toBool() && node.tensor("running_mean") != NoValue;
    return node.isRandom() && node.name().find("dropout") != std::string_view::npos;
}

} // namespace

std::vector<Warning> inspectGraph(const Graph &graph) {
    std::vector<Warning> warnings;
    if (const auto node = std::ranges::find_if(graph.nodes, isInTrainingMode); node != graph.nodes.end())
        warnings.push_back({"training-mode", "The model runs " + std::string(node->name()) + " in training mode " +
                                                 placeOf(node->module) + "; call model.eval() before exporting it."});
    if (graph.wasWidened)
        warnings.push_back({"half-precision", "The model computes in half precision, where small gradients vanish, so "
                                              "it runs in float32 here; its outputs differ by that rounding."});
    if (!graph.nodes.empty() && graph.nodes.front().is({"run_plainly"}))
        warnings.push_back({"runs-plainly", "The model " + graph.nodes.front().literal("reason").toStringRef() +
                                                ", so it runs as in PyTorch: all views at once, with no recomputation "
                                                "and a rough memory forecast."});
    return warnings;
}

Warning nonFiniteGradientWarning(int64_t count, const std::string &cause) {
    return {"non-finite-gradient", std::to_string(count) +
                                       " gradient values are infinite or not a number, and are taken as zero." +
                                       (cause.empty() ? "" : " " + cause)};
}

Warning zeroGradientWarning(const std::vector<std::string> &cameras, const std::string &cause) {
    return {"zero-gradient", "The gradient is zero in all selected pixels of " + joined(cameras) +
                                 ", so an attack learns nothing there." + (cause.empty() ? "" : " " + cause)};
}

} // namespace blindspot
