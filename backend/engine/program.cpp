#include "engine/program.h"

#include "engine/gpu/cuda_module.h"
#include "engine/kernels/kernels.h"
#include "graph/layouts.h"
#include "graph/view_axis.h"

#include <ATen/ExpandUtils.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_strided.h>

#include <algorithm>
#include <ranges>

namespace blindspot {
namespace {

bool hasAny(const std::vector<ValueId> &values, const std::vector<bool> &flags) {
    return std::ranges::any_of(values, [&](ValueId value) { return flags[value]; });
}

bool picksAmongEquals(const Node &node) {
    return node.name().find("max_pool") != std::string_view::npos ||
           node.is({"max", "min", "amax", "amin", "aminmax", "cummax", "cummin", "topk", "sort", "median", "kthvalue"});
}

std::unique_ptr<Kernel> makeLeanKernel(const Program &program, const Node &node) {
    for (const auto make : {makeViewKernel, makeConvolutionKernel, makeReluKernel, makeActivationKernel,
                            makeLayerNormKernel, makeMaxPoolKernel, makeAveragePoolKernel, makeMeanKernel,
                            makeGateKernel, makeAttentionKernel, makeSamplerKernel, makeGatherKernel}) {
        if (auto kernel = make(program, node))
            return kernel;
    }
    return nullptr;
}

at::Tensor placeholderOf(const Value &value, Layout layout) {
    const bool isChannelsLast = layout == Layout::ChannelsLast && value.rank() == 4;
    return at::empty(value.sizes, at::device(at::kMeta).dtype(value.dtype),
                     isChannelsLast ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::Contiguous);
}

} // namespace

bool stopsGradient(const Node &node) { return node.is({"detach", "rand_like", "randn_like"}); }

Program::Program(Graph graph, const std::vector<bool> &isInputSelected, Placement placement, int64_t uncachedBytes)
    : graph_(std::move(graph)), placement_(std::move(placement)), varies_(graph_.values.size()),
      needsGradient_(graph_.values.size()), reachesMaximum_(graph_.values.size()), placeholders_(graph_.values.size()) {
    for (size_t index = 0; index < graph_.inputs.size(); ++index) {
        if (isInputSelected.at(index))
            selectedInputs_.push_back(graph_.inputs[index]);
    }
    for (const Node &node : graph_.nodes) {
        inputs_.push_back(node.inputs());
        isPlain_.push_back(placement_.isPlain(node));
    }
    traceRows();
    traceSteps(std::vector<bool>(graph_.nodes.size()));
    if (uncachedBytes < INT64_MAX && !hasIndependentRows()) // Those save more by going one at a time.
        traceSteps(uncachedNodes(uncachedBytes));
    traceGradients();
    findViewRuns();
    placeGivenValues();
    makeKernels();
}

bool Program::usesOwnKernels() const {
    return placement_.kernels() == KernelSet::Fastest && (device().is_cpu() || gpuRunsOurKernels());
}

void Program::placeGivenValues() {
    const Layout ofPixels = placement_.kernels() == KernelSet::Autograd ? Layout::Contiguous : Layout::ChannelsLast;
    for (const std::vector<ValueId> &views : {graph_.inputs, graph_.cleanInputs}) {
        for (const ValueId input : views) {
            if (input != NoValue)
                placeholders_[input] = placeholderOf(graph_[input], ofPixels);
        }
    }
    const std::vector<size_t> producers = graph_.producers();
    const std::vector<int> uses = graph_.useCounts();
    for (ValueId id = 0; id < graph_.values.size(); ++id) {
        if (const at::Tensor &constant = graph_[id].constant; constant.defined())
            placeholders_[id] =
                at::empty_strided(constant.sizes(), constant.strides(), constant.options().device(at::kMeta));
        else if (uses[id] > 0 && producers[id] == NoValue && !placeholders_[id].defined())
            placeholders_[id] = placeholderOf(graph_[id], Layout::Contiguous);
    }
}

void Program::makeKernels() {
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
        const Node &node = graph_.nodes[index];
        std::unique_ptr<Kernel> &kernel = kernels_.emplace_back();
        if (isPlain(index))
            kernel = makePlainKernel(*this, node);
        if (!kernel && placement_.kernels() != KernelSet::Autograd)
            kernel = makeLeanKernel(*this, node);
        if (!kernel)
            kernel = makeAutogradKernel(*this, node);
        costs_.push_back(kernel->cost());
        placeOutputs(node, costs_.back());
    }
}

void Program::placeOutputs(const Node &node, Cost &cost) {
    Tensors inputs;
    for (const ValueId input : node.inputs())
        inputs.push_back(placeholders_[input]);
    if (cost.isView) {
        const Tensors views = callNode(node, inputs, at::kMeta);
        for (size_t index = 0; index < node.outputs.size(); ++index)
            placeholders_[node.outputs[index]] = views.at(index);
        if (!views.front().is_alias_of(inputs.front())) { // A reshape that the strides do not allow.
            cost.isView = cost.reusesGradient = false;
            cost.forward.bytes = cost.backward.bytes = 2 * static_cast<double>(graph_[node.output()].bytes());
        }
        return;
    }
    for (const ValueId output : node.outputs) {
        const Value &value = graph_[output];
        placeholders_[output] = placeholderOf(value, cost.outputLayout);
        const auto model = std::ranges::find(inputs, value.rank(), &at::Tensor::dim);
        if (cost.outputLayout == Layout::LikeInput && model != inputs.end())
            placeholders_[output] = at::empty_strided(
                value.sizes, at::infer_dense_strides(value.sizes, model->strides()), placeholders_[output].options());
        if (!cost.outputStrides.empty())
            placeholders_[output] = at::empty_strided(value.sizes, cost.outputStrides, placeholders_[output].options());
    }
}

void Program::traceSteps(const std::vector<bool> &isUncached) {
    stepNodes_.clear();
    onceNodes_.clear();
    for (const ValueId input : selectedInputs_)
        varies_[input] = true;
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
        const Node &node = graph_.nodes[index];
        const bool isPerStep = node.isRandom() || isUncached[index] || hasAny(inputs_[index], varies_);
        (isPerStep ? stepNodes_ : onceNodes_).push_back(index);
        for (const ValueId output : node.outputs)
            varies_[output] = isPerStep;
    }
}

std::vector<bool> Program::uncachedNodes(int64_t fewestBytes) const {
    std::vector<bool> staysCached(graph_.values.size());
    for (size_t view = 0; view < graph_.inputs.size(); ++view) {
        if (cleanInput(view) != NoValue)
            staysCached[cleanInput(view)] = true;
    }
    for (const size_t index : onceNodes_) {
        for (const ValueId output : graph_.nodes[index].outputs)
            staysCached[output] = hasAny(inputs_[index], staysCached);
    }
    std::vector<bool> isUncached(graph_.nodes.size());
    for (const size_t index : onceNodes_ | std::views::reverse) {
        const Node &node = graph_.nodes[index];
        const bool stays =
            hasAny(node.outputs, staysCached) || (!isView(node) && graph_[node.output()].bytes() < fewestBytes);
        isUncached[index] = !stays && !isView(node);
        for (const ValueId input : inputs_[index])
            staysCached[input] = staysCached[input] || stays;
    }
    return isUncached;
}

void Program::traceGradients() {
    std::vector<bool> followsPixels(graph_.values.size());
    for (const ValueId input : selectedInputs_)
        followsPixels[input] = true;
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
        const Node &node = graph_.nodes[index];
        for (const ValueId output : node.outputs) {
            const at::ScalarType type = graph_[output].dtype;
            followsPixels[output] = hasAny(inputs_[index], followsPixels) && !stopsGradient(node) &&
                                    (at::isFloatingType(type) || at::isComplexType(type));
        }
    }
    needsGradient_[graph_.output] = followsPixels[graph_.output];
    for (size_t index = graph_.nodes.size(); index-- > 0;) {
        if (!isDifferentiated(index))
            continue;
        const Node &node = graph_.nodes[index];
        const bool picks = picksAmongEquals(node) ||
                           std::ranges::any_of(node.outputs, [this](ValueId output) { return reachesMaximum(output); });
        for (const ValueId input : inputs_[index]) {
            needsGradient_[input] = followsPixels[input];
            reachesMaximum_[input] = reachesMaximum_[input] || picks;
        }
    }
}

void Program::traceRows() {
    if (graph_.nodes.empty())
        return;
    const Node &last = graph_.nodes.back();
    if (!last.is({"cat"}) || last.output() != graph_.output || inputs_.back().size() != graph_.inputs.size() ||
        graph_[graph_.output].size(0) != std::ssize(graph_.inputs))
        return;
    std::vector<size_t> sole = sourceViews(graph_);
    for (size_t place = 0; const ValueId row : inputs_.back()) {
        if (sole[row] != place++ || graph_[row].size(0) != 1)
            return;
    }
    sole[graph_.output] = NoValue;
    if (std::ranges::count(sole, SeveralViews) == 0)
        soleInputs_ = std::move(sole);
}

void Program::findViewRuns() {
    std::vector<ViewRun> runs;
    for (size_t position = 0; hasIndependentRows() && position + 1 < stepNodes_.size(); ++position) {
        const size_t view = soleInput(graph_.nodes[stepNodes_[position]].output());
        if (runs.empty() || runs.back().view != view)
            runs.push_back({view, position, position});
        ++runs.back().end;
    }
    const auto inputOf = [this](const ViewRun &run) { return run.view != NoValue ? graph_.inputs[run.view] : NoValue; };
    if (std::ranges::equal(runs, selectedInputs_, {}, inputOf))
        viewRuns_ = std::move(runs);
}

bool Program::isDifferentiated(size_t node) const {
    return std::ranges::any_of(graph_.nodes[node].outputs, [this](ValueId output) { return needsGradient(output); });
}

} // namespace blindspot
