#include "engine/kernels/autograd_cost.h"
#include "engine/kernels/kernels.h"

#include <ATen/WrapDimUtils.h>

namespace blindspot {
namespace {

class MeanKernel : public NodeKernel {
public:
    using NodeKernel::NodeKernel;

    Cost cost() const override {
        Cost cost = autogradCost(program_, node_);
        cost.keptValues = {};
        cost.sumsInPlace = true;
        return cost;
    }

    Tensors run(Tensors inputs, Pullback *pullback) const override {
        if (pullback != nullptr) {
            *pullback = [this](Tensors gradients, GradientSink &sink) {
                const int64_t count = graph_[node_.input()].elements() / output().elements();
                const at::Tensor share = gradients[0].reshape(sizesWithAllAxes()).div(count);
                at::Tensor sum = writableSum(sink.take(0), program_.placeholder(node_.input()), share.options());
                sum.add_(share);
                sink.add(0, std::move(sum));
            };
        }
        return callNode(node_, inputs, program_.device());
    }

private:
    Shape sizesWithAllAxes() const {
        Shape sizes = node_.is({"mean"}) ? graph_[node_.input()].sizes : output().sizes;
        for (const int64_t axis : node_.integers("dim"))
            sizes.at(static_cast<size_t>(at::maybe_wrap_dim(axis, std::ssize(sizes)))) = 1;
        return sizes;
    }
};

} // namespace

std::unique_ptr<Kernel> makeMeanKernel(const Program &program, const Node &node) {
    const bool isMean = node.is({"mean"}) && !node.integers("dim").empty();
    if (!isMean && !(node.is({"adaptive_avg_pool2d"}) && node.integers("output_size") == Shape{1, 1}))
        return nullptr;
    const Value &input = program.graph()[node.input()];
    const bool suits = input.rank() > 0 && input.elements() > 0 && input.dtype == program.graph()[node.output()].dtype;
    return suits ? std::make_unique<MeanKernel>(program, node) : nullptr;
}

} // namespace blindspot
