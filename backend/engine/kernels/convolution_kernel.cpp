#include "engine/kernels/autograd_cost.h"
#include "engine/kernels/convolver.h"
#include "engine/kernels/kernels.h"
#include "graph/layouts.h"

namespace blindspot {
namespace {

/// For any convolution on any device, with weights as they come.
class PlainConvolutionKernel : public NodeKernel {
public:
    PlainConvolutionKernel(const Program &program, const Node &node, Convolution settings)
        : NodeKernel(program, node), settings_(std::move(settings)) {}

    Cost cost() const override {
        Cost cost = autogradCost(program_, node_);
        cost.keptValues = {node_.tensor("weight")};
        cost.backwardScratch += graph_[node_.input()].bytes();
        if (isChannelsFirst()) {
            cost.outputLayout = Layout::Contiguous;
            cost.forwardScratch +=
                program_.placeholder(node_.input()).is_contiguous() ? 0 : graph_[node_.input()].bytes();
        }
        return cost;
    }

    Tensors run(Tensors inputs, Pullback *pullback) const override {
        if (isChannelsFirst())
            inputs[0] = strictlyContiguous(inputs[0]);
        if (pullback != nullptr) {
            *pullback = [this, weight = inputs[1]](Tensors gradients, GradientSink &sink) {
                if (isChannelsFirst())
                    gradients[0] = strictlyContiguous(gradients[0]);
                sink.add(0, convolutionInputGradient(gradients[0], weight, settings_, graph_[node_.input()].sizes,
                                                     isChannelsFirst() ? at::MemoryFormat::Contiguous : ChannelsLast));
            };
        }
        return callNode(node_, inputs, program_.device());
    }

private:
    bool isChannelsFirst() const { return program_.imageLayout() == Layout::Contiguous; }

    Convolution settings_;
};

class PreparedConvolutionKernel : public NodeKernel {
public:
    PreparedConvolutionKernel(const Program &program, const Node &node, std::shared_ptr<const Convolver> convolver)
        : NodeKernel(program, node), convolver_(std::move(convolver)) {}

    bool readsInput(size_t position) const override { return position != 1; }

    Cost cost() const override {
        Cost cost = autogradCost(program_, node_);
        const int64_t inputBytes = graph_[node_.input()].bytes();
        cost.keptValues = {};
        cost.sumsInPlace = convolver_->sumsInPlace();
        cost.outputLayout = Layout::ChannelsLast;
        cost.forwardScratch =
            program_.placeholder(node_.input()).is_contiguous(at::MemoryFormat::ChannelsLast) ? 0 : inputBytes;
        cost.backwardScratch = cost.sumsInPlace ? 0 : inputBytes;
        convolver_->adjust(cost);
        return cost;
    }

    Tensors run(Tensors inputs, Pullback *pullback) const override {
        if (pullback != nullptr) {
            *pullback = [this](Tensors gradients, GradientSink &sink) {
                sink.add(0, convolver_->backward(gradients[0], sink.take(0)));
            };
        }
        return {convolver_->forward(inputs[0], inputs.size() > 2 ? inputs[2] : at::Tensor())};
    }

private:
    std::shared_ptr<const Convolver> convolver_;
};

std::unique_ptr<Kernel> prepared(const Program &program, const Node &node, const Convolution &settings,
                                 const at::Tensor &weight, ConvolverCache &cache) {
    const Shape &inputSizes = program.graph()[node.input()].sizes;
    const Ties ties = program.reachesMaximum(node.output()) ? Ties::Kept : Ties::MayBreak;
    const auto [first, end] = cache.equal_range(node.tensor("weight"));
    auto entry =
        std::find_if(first, end, [&](const auto &known) { return known.second->serves(settings, inputSizes, ties); });
    if (entry == end)
        entry = cache.emplace(node.tensor("weight"), std::make_shared<Convolver>(weight, settings, inputSizes, ties));
    if (program.needsGradient(node.input()))
        entry->second->prepareBackward(weight);
    return std::make_unique<PreparedConvolutionKernel>(program, node, entry->second);
}

} // namespace

std::unique_ptr<Kernel> makeConvolutionKernel(const Program &program, const Node &node, ConvolverCache &cache) {
    const Graph &graph = program.graph();
    const std::optional<Convolution> settings = Convolution::of(graph, node);
    if (!settings || graph[node.input()].elements() == 0)
        return nullptr;
    const Value &weight = graph[node.tensor("weight")];
    if (program.needsGradient(node.tensor("weight")) ||
        (node.tensor("bias") != NoValue && program.needsGradient(node.tensor("bias"))))
        return nullptr;
    if (!program.usesCpuLoops() || !weight.constant.defined() || weight.rank() != 4 || settings->isTransposed)
        return std::make_unique<PlainConvolutionKernel>(program, node, *settings);
    return prepared(program, node, *settings, weight.constant, cache);
}

std::unique_ptr<Kernel> makePreparedConvolutionKernel(const Program &program, const Node &node,
                                                      const at::Tensor &weight) {
    const std::optional<Convolution> settings = Convolution::of(program.graph(), node);
    ConvolverCache unshared;
    return settings ? prepared(program, node, *settings, weight, unshared) : nullptr;
}

} // namespace blindspot
