#include "engine/kernels/kernels.h"
#include "graph/layouts.h"

namespace blindspot {
namespace {

Tensors allContiguous(Tensors tensors) {
    for (at::Tensor &tensor : tensors)
        tensor = strictlyContiguous(tensor);
    return tensors;
}

class ContiguousSink : public GradientSink {
public:
    explicit ContiguousSink(GradientSink &sink) : sink_(sink) {}

    void add(size_t position, at::Tensor gradient) override {
        gradient = strictlyContiguous(gradient);
        sink_.add(position, std::move(gradient));
    }
    at::Tensor take(size_t /*position*/) override { return {}; }

private:
    GradientSink &sink_;
};

/// Only contiguous tensors go into the kernel that it holds, and come out.
class PlainKernel : public NodeKernel {
public:
    PlainKernel(const Program &program, const Node &node, std::unique_ptr<Kernel> inner)
        : NodeKernel(program, node), inner_(std::move(inner)) {}

    Cost cost() const override {
        Cost cost = inner_->cost();
        cost.isView = cost.overwritesInput = cost.reusesGradient = cost.sumsInPlace = false;
        cost.outputLayout = Layout::Contiguous;
        if (node_.is({"attend"})) { // Its scores, their softmax, and the gradients of both.
            cost.keptBytes = output().bytes() / output().size(-1) * graph_[node_.tensor("key")].size(-2);
            cost.forwardScratch = cost.backwardScratch = 2 * cost.keptBytes;
        }
        if (node_.is({"linear_of_rows"})) // The padded rows, and those that are picked from them.
            cost.forwardScratch = cost.backwardScratch = 3 * graph_[node_.input()].bytes();
        int64_t copiedBytes = 0;
        for (const ValueId input : node_.inputs()) {
            if (program_.placeholder(input).is_contiguous())
                continue;
            copiedBytes += graph_[input].bytes();
            cost.keptBytes += std::erase(cost.keptValues, input) > 0 ? graph_[input].bytes() : 0;
        }
        cost.forwardScratch += copiedBytes;
        if (copiedBytes > 0) // Then the gradient most likely needs a copy too.
            cost.backwardScratch = std::max(cost.backwardScratch, output().bytes());
        return cost;
    }

    Tensors run(Tensors inputs, Pullback *pullback) const override {
        Tensors outputs = inner_->run(allContiguous(std::move(inputs)), pullback);
        if (pullback != nullptr) {
            *pullback = [inner = std::move(*pullback)](Tensors gradients, GradientSink &sink) {
                ContiguousSink contiguous(sink);
                inner(allContiguous(std::move(gradients)), contiguous);
            };
        }
        return allContiguous(std::move(outputs));
    }

private:
    std::unique_ptr<Kernel> inner_;
};

/// Autograd has no derivative for the first of these fused calls, and would keep every product of the others.
std::unique_ptr<Kernel> makeAtenKernel(const Program &program, const Node &node) {
    if (node.is({"_add_relu"}))
        return makePortableReluKernel(program, node);
    if (node.is({"sample_sum"}))
        return makePortableSamplerKernel(program, node);
    if (node.is({"gather_add"}))
        return makePortableGatherKernel(program, node);
    return makeAutogradKernel(program, node);
}

} // namespace

std::unique_ptr<Kernel> makePlainKernel(const Program &program, const Node &node) {
    return std::make_unique<PlainKernel>(program, node, makeAtenKernel(program, node));
}

} // namespace blindspot
