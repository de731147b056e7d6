#include "engine/program.h"

#include "engine/autograd_kernel.h"

#include <algorithm>

namespace blindspot {
namespace {

bool stopsGradient(const Node &node) {
    return node.is({"detach", "zeros_like", "ones_like", "full_like", "empty_like", "rand_like", "randn_like",
                    "new_zeros", "new_ones", "new_full", "new_empty"});
}

} // namespace

Program::Program(Graph graph, const std::vector<bool> &isInputSelected, at::Device device)
    : graph_(std::move(graph)), device_(device), varies_(graph_.values.size()), needsGradient_(graph_.values.size()) {
    for (size_t index = 0; index < graph_.inputs.size(); ++index) {
        if (isInputSelected.at(index))
            selectedInputs_.push_back(graph_.inputs[index]);
    }
    for (const Node &node : graph_.nodes)
        inputs_.push_back(node.inputs());
    traceDependence();
    for (Value &value : graph_.values) {
        if (value.constant.defined() && value.constant.device() != device)
            value.constant = value.constant.to(device);
    }
    for (const Node &node : graph_.nodes) {
        kernels_.push_back(makeAutogradKernel(*this, node));
        costs_.push_back(kernels_.back()->cost());
    }
}

void Program::traceDependence() {
    std::vector<bool> followsPixels(graph_.values.size());
    for (const ValueId input : selectedInputs_)
        varies_[input] = followsPixels[input] = true;
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
        const Node &node = graph_.nodes[index];
        const auto anyInput = [&](const std::vector<bool> &flags) {
            return std::ranges::any_of(inputs_[index], [&](ValueId input) { return flags[input]; });
        };
        const bool isPerStep = node.isRandom() || anyInput(varies_);
        (isPerStep ? stepNodes_ : onceNodes_).push_back(index);
        for (const ValueId output : node.outputs) {
            const at::ScalarType type = graph_[output].dtype;
            varies_[output] = isPerStep;
            followsPixels[output] = anyInput(followsPixels) && !stopsGradient(node) &&
                                    (at::isFloatingType(type) || at::isComplexType(type));
        }
    }
    needsGradient_[graph_.output] = followsPixels[graph_.output];
    for (size_t index = graph_.nodes.size(); index-- > 0;) {
        if (!isDifferentiated(index))
            continue;
        for (const ValueId input : inputs_[index])
            needsGradient_[input] = followsPixels[input];
    }
}

bool Program::isDifferentiated(size_t node) const {
    return std::ranges::any_of(graph_.nodes[node].outputs, [this](ValueId output) { return needsGradient(output); });
}

} // namespace blindspot
