#include "engine/kernels/autograd_cost.h"
#include "engine/kernels/convolver.h"
#include "engine/kernels/kernels.h"
#include "engine/kernels/product_loops.h"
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

/// A linear layer's rows become the pixels of an image that is one pixel wide, with its channels last in memory.
class PreparedConvolutionKernel : public NodeKernel {
public:
    PreparedConvolutionKernel(const Program &program, const Node &node, std::shared_ptr<FilterWeights> weights)
        : NodeKernel(program, node), isLinear_(node.is({"linear"})),
          convolver_(
              std::move(weights), Convolution::of(graph_, node).value_or(Convolution{{1, 1}, {0, 0}, {1, 1}, {0, 0}}),
              imageSizes(graph_[node.input()]), program.reachesMaximum(node.output()) ? Ties::Kept : Ties::MayBreak) {
        if (program.needsGradient(node.input()))
            convolver_.prepareBackward();
    }

    bool readsInput(size_t position) const override { return position != 1; }

    Cost cost() const override {
        Cost cost = autogradCost(program_, node_);
        const int64_t inputBytes = graph_[node_.input()].bytes();
        const auto format = isLinear_ ? at::MemoryFormat::Contiguous : ChannelsLast;
        cost.keptValues = {};
        cost.sumsInPlace = convolver_.sumsInPlace();
        cost.outputLayout = isLinear_ ? Layout::Contiguous : Layout::ChannelsLast;
        cost.forwardScratch = program_.placeholder(node_.input()).is_contiguous(format) ? 0 : inputBytes;
        cost.backwardScratch = cost.sumsInPlace ? 0 : inputBytes;
        convolver_.adjust(cost);
        return cost;
    }

    Tensors run(Tensors inputs, Pullback *pullback) const override {
        if (pullback != nullptr) {
            *pullback = [this](Tensors gradients, GradientSink &sink) {
                at::Tensor sum = asImage(sink.take(0));
                sink.add(0,
                         shapedAs(graph_[node_.input()], convolver_.backward(asImage(gradients[0]), std::move(sum))));
            };
        }
        return {
            shapedAs(output(), convolver_.forward(asImage(inputs[0]), inputs.size() > 2 ? inputs[2] : at::Tensor()))};
    }

private:
    Shape imageSizes(const Value &value) const {
        return isLinear_ ? Shape{1, value.size(-1), value.elements() / value.size(-1), 1} : value.sizes;
    }

    // A view would hold on to its base, and so could not be overwritten.
    at::Tensor asImage(const at::Tensor &tensor) const {
        return isLinear_ && tensor.defined()
                   ? tensor.reshape({1, -1, 1, tensor.size(-1)}).permute({0, 3, 1, 2}).tensor_data()
                   : tensor;
    }
    at::Tensor shapedAs(const Value &value, const at::Tensor &image) const {
        return isLinear_ ? image.permute({0, 2, 3, 1}).reshape(value.sizes).tensor_data() : image;
    }

    bool isLinear_;
    Convolver convolver_;
};

bool hasFrozenWeights(const Program &program, const Node &node) {
    return !program.needsGradient(node.tensor("weight")) &&
           (node.tensor("bias") == NoValue || !program.needsGradient(node.tensor("bias")));
}

std::unique_ptr<Kernel> preparedKernel(const Program &program, const Node &node,
                                       std::shared_ptr<FilterWeights> weights) {
    if (auto kernel = makePickedRowsKernel(program, node, weights))
        return kernel;
    return std::make_unique<PreparedConvolutionKernel>(program, node, std::move(weights));
}

} // namespace

bool canPrepareWeights(const Graph &graph, const Node &node) {
    const std::optional<Convolution> settings = Convolution::of(graph, node);
    if ((!settings && !node.isLinear()) || graph[node.input()].elements() == 0)
        return false;
    const Value &input = graph[node.input()];
    const Value &weight = graph[node.tensor("weight")];
    const ValueId bias = node.tensor("bias");
    // Our loops trust these sizes. ATen names the fault of a damaged graph.
    if (weight.rank() != (settings ? 4 : 2) || weight.elements() == 0 || weight.dtype != input.dtype ||
        !at::isFloatingType(weight.dtype) || input.rank() == 0 ||
        (bias != NoValue && (graph[bias].sizes != Shape{weight.size(0)} || graph[bias].dtype != input.dtype)))
        return false;
    if (!settings)
        return input.size(-1) == weight.size(1) && (node.is({"linear"}) || product::areFastest(weight.dtype));
    return !settings->isTransposed && input.size(1) == weight.size(1) * settings->groups &&
           weight.size(0) % settings->groups == 0;
}

std::unique_ptr<Kernel> makeConvolutionKernel(const Program &program, const Node &node) {
    const Graph &graph = program.graph();
    const std::optional<Convolution> settings = Convolution::of(graph, node);
    if ((!settings && !node.isLinear()) || graph[node.input()].elements() == 0 || !hasFrozenWeights(program, node))
        return nullptr;
    if (auto weights = program.placement().filterOf(node.tensor("weight")); weights && canPrepareWeights(graph, node))
        return preparedKernel(program, node, std::move(weights));
    return settings ? std::make_unique<PlainConvolutionKernel>(program, node, *settings) : nullptr;
}

std::unique_ptr<Kernel> makePreparedConvolutionKernel(const Program &program, const Node &node,
                                                      const at::Tensor &weight) {
    return preparedKernel(program, node, filterWeightsOf(weight));
}

} // namespace blindspot
