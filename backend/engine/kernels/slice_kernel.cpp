#include "engine/kernels/autograd_cost.h"
#include "engine/kernels/kernels.h"

#include <ATen/ops/empty_like.h>

namespace blindspot {
namespace {

class SliceKernel : public NodeKernel {
public:
    using NodeKernel::NodeKernel;

    Cost cost() const override {
        Cost cost = autogradCost(program_, node_);
        cost.sumsInPlace = true;
        cost.backward.bytes = 3 * static_cast<double>(output().bytes());
        return cost;
    }

    Tensors run(Tensors inputs, Pullback *pullback) const override {
        if (pullback != nullptr) {
            *pullback = [this](Tensors gradients, GradientSink &sink) {
                const at::Tensor sum =
                    writableSum(sink.take(0), program_.placeholder(node_.input()), gradients[0].options());
                callNode(node_, {sum}, program_.device()).front().add_(gradients[0]);
                sink.add(0, sum);
            };
        }
        return callNode(node_, inputs, program_.device());
    }
};

} // namespace

std::unique_ptr<Kernel> makeSliceKernel(const Program &program, const Node &node) {
    return node.is({"select", "slice", "narrow"}) ? std::make_unique<SliceKernel>(program, node) : nullptr;
}

} // namespace blindspot
