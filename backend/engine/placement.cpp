#include "engine/placement.h"

#include "engine/gpu/image_layout.h"
#include "engine/kernels/filter_weights.h"
#include "engine/kernels/kernels.h"
#include "graph/layouts.h"
#include "graph/unsupported.h"

#include <ATen/core/function_schema.h>

#include <ranges>

namespace blindspot {
namespace {

/// A linear layer with fewer only streams its weights, so a second layout would cost memory and gain nothing.
constexpr int64_t FewestPreparedRows = 16;

} // namespace

std::string callName(const Node &node) { return node.schema().name() + " " + placeOf(node.module); }

std::shared_ptr<FilterWeights> filterWeightsOf(const at::Tensor &weight) {
    return std::make_shared<FilterWeights>(weight.dim() == 2 ? weight.unsqueeze(2).unsqueeze(3) : weight);
}

bool Placement::isPlain(const Node &node) const {
    return !takesAnyLayout(node, device_) || (!plainCalls_.empty() && plainCalls_.contains(callName(node)));
}

void Placement::takeWeights(Graph &graph) {
    const bool choosesLayout = device_.is_cuda() && kernels_ != KernelSet::Autograd;
    if (choosesLayout)
        imageLayout_ = fastestImageLayout(graph, device_);
    if (device_.is_cpu() && kernels_ == KernelSet::Fastest)
        takeFilters(graph);
    std::vector<int> otherUses = graph.useCounts();
    for (const Node &node : graph.nodes) {
        if (node.name().starts_with("conv") && node.tensor("weight") != NoValue)
            --otherUses[node.tensor("weight")];
    }
    for (ValueId id = 0; id < graph.values.size(); ++id) {
        at::Tensor &constant = graph.values[id].constant;
        if (!constant.defined())
            continue;
        // cuDNN would lay a filter out like the images at every call.
        if (choosesLayout && constant.dim() == 4 && otherUses[id] == 0)
            constant = imageLayout_ == Layout::ChannelsLast ? constant.contiguous(at::MemoryFormat::ChannelsLast)
                                                            : strictlyContiguous(constant);
        constant = constant.to(device_);
    }
}

void Placement::takeFilters(Graph &graph) {
    std::vector<int> readers = graph.useCounts();
    for (const Node &node : graph.nodes) {
        if (!canPrepareWeights(graph, node) || isPlain(node))
            continue;
        const ValueId id = node.tensor("weight");
        const ValueId bias = node.tensor("bias");
        at::Tensor &weight = graph.values[id].constant;
        if (!weight.defined() ||
            (node.is({"linear"}) && graph[node.input()].elements() < FewestPreparedRows * weight.size(1)))
            continue;
        if (!filters_.contains(id))
            filters_[id] = filterWeightsOf(weight);
        // A bias that is computed may need a gradient, and then the call runs as it is.
        if ((bias == NoValue || graph[bias].constant.defined()) && --readers[id] == 0)
            weight.reset();
    }
}

std::shared_ptr<FilterWeights> Placement::filterOf(ValueId weight) const {
    const auto found = filters_.find(weight);
    return found != filters_.end() ? found->second : nullptr;
}

void Placement::layOutForward() const {
    for (const auto &filter : filters_ | std::views::values)
        filter->layOutForward();
}

void Placement::keepBackward(bool keeps) const {
    for (const auto &filter : filters_ | std::views::values)
        filter->keepBackward(keeps);
}

int64_t Placement::backwardBytes(bool onlyHeld) const {
    int64_t bytes = 0;
    for (const auto &filter : filters_ | std::views::values)
        bytes += filter->backwardBytes(onlyHeld);
    return bytes;
}

} // namespace blindspot
