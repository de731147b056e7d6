#include "engine/kernels/autograd_cost.h"
#include "engine/kernels/kernels.h"

#include <ATen/ops/avg_pool2d_backward.h>
#include <ATen/ops/empty.h>

namespace blindspot {
namespace {

class AveragePoolKernel : public NodeKernel {
public:
    using NodeKernel::NodeKernel;

    Cost cost() const override {
        Cost cost = autogradCost(program_, node_);
        cost.keptValues = {};
        cost.backwardScratch = graph_[node_.input()].bytes();
        return cost;
    }

    Tensors run(Tensors inputs, Pullback *pullback) const override {
        if (pullback != nullptr) {
            *pullback = [this, layout = inputs[0].suggest_memory_format()](Tensors gradients, GradientSink &sink) {
                const at::Tensor shapeOnly = at::empty(graph_[node_.input()].sizes, gradients[0].options(), layout);
                sink.add(0, at::avg_pool2d_backward(gradients[0], shapeOnly, node_.integers("kernel_size"),
                                                    node_.integers("stride"), node_.integers("padding"),
                                                    node_.literal("ceil_mode").toBool(),
                                                    node_.literal("count_include_pad").toBool(),
                                                    node_.literal("divisor_override").toOptional<int64_t>()));
            };
        }
        return callNode(node_, inputs, program_.device());
    }
};

} // namespace

std::unique_ptr<Kernel> makeAveragePoolKernel(const Program &program, const Node &node) {
    return node.is({"avg_pool2d"}) ? std::make_unique<AveragePoolKernel>(program, node) : nullptr;
}

} // namespace blindspot
