#include "engine/program.h"

#include "engine/gpu/cuda_module.h"
#include "engine/gpu/image_layout.h"
#include "engine/kernels/kernels.h"
#include "graph/layouts.h"
#include "graph/unsupported.h"

#include <ATen/ExpandUtils.h>
#include <ATen/core/function_schema.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_strided.h>

#include <algorithm>

namespace blindspot {
namespace {

bool picksAmongEquals(const Node &node) {
    return node.name().find("max_pool") != std::string_view::npos ||
           node.is({"max", "min", "amax", "amin", "aminmax", "cummax", "cummin", "topk", "sort", "median", "kthvalue"});
}

std::unique_ptr<Kernel> makeLeanKernel(const Program &program, const Node &node) {
    for (const auto make : {makeReluKernel, makeMaxPoolKernel, makeAveragePoolKernel, makeSamplerKernel,
                            makeGatherKernel, makeSliceKernel}) {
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

std::string callName(const Node &node) { return node.schema().name() + " " + placeOf(node.module); }

Program::Program(Graph graph, const std::vector<bool> &isInputSelected, at::Device device, KernelSet kernels,
                 const CallNames &plainCalls)
    : graph_(std::move(graph)), device_(device), kernelSet_(kernels), varies_(graph_.values.size()),
      needsGradient_(graph_.values.size()), reachesMaximum_(graph_.values.size()), placeholders_(graph_.values.size()) {
    for (size_t index = 0; index < graph_.inputs.size(); ++index) {
        if (isInputSelected.at(index))
            selectedInputs_.push_back(graph_.inputs[index]);
    }
    for (const Node &node : graph_.nodes) {
        inputs_.push_back(node.inputs());
        isPlain_.push_back(!takesAnyLayout(node, device_) || plainCalls.contains(callName(node)));
    }
    traceDependence();
    traceRows();
    if (device_.is_cuda() && kernelSet_ != KernelSet::Autograd)
        imageLayout_ = fastestImageLayout(graph_, device_);
    placeInputsAndConstants();
    makeKernels();
}

bool Program::usesOwnKernels() const {
    return kernelSet_ == KernelSet::Fastest && (device_.is_cpu() || gpuRunsOurKernels());
}

void Program::placeInputsAndConstants() {
    for (const ValueId input : graph_.inputs)
        placeholders_[input] =
            placeholderOf(graph_[input], kernelSet_ == KernelSet::Autograd ? Layout::Contiguous : Layout::ChannelsLast);
    std::vector<int> otherUses = graph_.useCounts();
    for (const Node &node : graph_.nodes) {
        if (node.name().starts_with("conv") && node.tensor("weight") != NoValue)
            --otherUses[node.tensor("weight")];
    }
    for (ValueId id = 0; id < graph_.values.size(); ++id) {
        if (at::Tensor &constant = graph_.values[id].constant; constant.defined()) {
            // cuDNN would lay a filter out like the images at every call.
            if (device_.is_cuda() && kernelSet_ != KernelSet::Autograd && constant.dim() == 4 && otherUses[id] == 0)
                constant = imageLayout_ == Layout::ChannelsLast ? constant.contiguous(at::MemoryFormat::ChannelsLast)
                                                                : strictlyContiguous(constant);
            constant = constant.to(device_);
            placeholders_[id] =
                at::empty_strided(constant.sizes(), constant.strides(), constant.options().device(at::kMeta));
        }
    }
}

void Program::makeConvolutionKernels() {
    // The views take turns at a layer, so in the graph's order every weight would be held beside its prepared copies.
    std::multimap<ValueId, size_t> nodesByWeight;
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
        if (const ValueId weight = graph_.nodes[index].tensor("weight"); weight != NoValue && !isPlain(index))
            nodesByWeight.emplace(weight, index);
    }
    ConvolverCache cache;
    std::vector<int> readers = graph_.useCounts();
    for (const auto &[weight, index] : nodesByWeight) {
        kernels_[index] = makeConvolutionKernel(*this, graph_.nodes[index], cache);
        if (kernels_[index] && !kernels_[index]->readsInput(1) && --readers[weight] == 0)
            graph_.values[weight].constant.reset();
    }
}

void Program::makeKernels() {
    kernels_.resize(graph_.nodes.size());
    if (kernelSet_ != KernelSet::Autograd)
        makeConvolutionKernels();
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
        const Node &node = graph_.nodes[index];
        std::unique_ptr<Kernel> &kernel = kernels_[index];
        if (isPlain(index))
            kernel = makePlainKernel(*this, node);
        if (!kernel && kernelSet_ != KernelSet::Autograd)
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
    std::vector<size_t> sole(graph_.values.size(), NoValue);
    for (size_t place = 0; place < graph_.inputs.size(); ++place)
        sole[graph_.inputs[place]] = place;
    for (size_t index = 0; index + 1 < graph_.nodes.size(); ++index) {
        size_t source = NoValue;
        for (const ValueId input : inputs_[index]) {
            if (sole[input] != NoValue && source != NoValue && sole[input] != source)
                return;
            source = std::min(source, sole[input]);
        }
        for (const ValueId output : graph_.nodes[index].outputs)
            sole[output] = source;
    }
    for (size_t place = 0; const ValueId row : inputs_.back()) {
        if (sole[row] != place++ || graph_[row].size(0) != 1)
            return;
    }
    soleInputs_ = std::move(sole);
}

bool Program::isDifferentiated(size_t node) const {
    return std::ranges::any_of(graph_.nodes[node].outputs, [this](ValueId output) { return needsGradient(output); });
}

} // namespace blindspot
