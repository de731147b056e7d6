#include "engine/kernels/autograd_cost.h"
#include "engine/kernels/kernels.h"
#include "graph/operators.h"

#include <ATen/ExpandUtils.h>
#include <ATen/ops/empty_strided.h>

namespace blindspot {
namespace {

/// A view would hold on to its base, and so could never be overwritten.
Tensors withoutBases(Tensors views) {
    for (at::Tensor &view : views)
        view = view.tensor_data();
    return views;
}

class SliceKernel : public NodeKernel {
public:
    using NodeKernel::NodeKernel;

    Cost cost() const override {
        Cost cost = autogradCost(program_, node_);
        cost.sumsInPlace = true;
        cost.backward.bytes = 3 * static_cast<double>(output().bytes() * std::ssize(node_.outputs));
        return cost;
    }

    Tensors run(Tensors inputs, Pullback *pullback) const override {
        if (pullback != nullptr)
            *pullback = [this](const Tensors &gradients, GradientSink &sink) {
                sink.add(0, summed(gradients, sink.take(0)));
            };
        return withoutBases(callNode(node_, inputs, program_.device()));
    }

private:
    /// If the gradients already lie as the parts of one tensor, that.
    at::Tensor wholeOf(const Tensors &gradients, const Shape &strides) const {
        const Value &input = graph_[node_.input()];
        if (std::cmp_not_equal(gradients[0].storage().nbytes(), input.bytes()))
            return {};
        const at::Tensor whole = gradients[0].as_strided(input.sizes, strides, 0).tensor_data();
        const auto isSame = [](const at::Tensor &part, const at::Tensor &gradient) { return part.is_set_to(gradient); };
        return std::ranges::equal(callNode(node_, {whole}, program_.device()), gradients, isSame) ? whole
                                                                                                  : at::Tensor();
    }

    at::Tensor summed(const Tensors &gradients, at::Tensor sum) const {
        const at::Tensor &layout = program_.placeholder(node_.input());
        const at::TensorOptions options = std::ranges::find_if(gradients, &at::Tensor::defined)->options();
        const bool fillsAll =
            !sum.defined() && gradients.size() > 1 && std::ranges::all_of(gradients, &at::Tensor::defined);
        const Shape strides = at::infer_dense_strides(layout.sizes(), layout.strides());
        if (at::Tensor whole = fillsAll ? wholeOf(gradients, strides) : at::Tensor(); whole.defined())
            return whole;
        sum = fillsAll ? at::empty_strided(layout.sizes(), strides, options)
                       : writableSum(std::move(sum), layout, options);
        for (size_t index = 0; const at::Tensor &part : callNode(node_, {sum}, program_.device())) {
            if (const at::Tensor &gradient = gradients[index++]; fillsAll)
                part.copy_(gradient);
            else if (gradient.defined())
                part.add_(gradient);
        }
        return sum;
    }
};

class ReshapeKernel : public NodeKernel {
public:
    using NodeKernel::NodeKernel;

    Cost cost() const override { return autogradCost(program_, node_); }

    Tensors run(Tensors inputs, Pullback *pullback) const override {
        if (pullback != nullptr) {
            *pullback = [this](Tensors gradients, GradientSink &sink) {
                at::Tensor back = undone(std::exchange(gradients[0], {})).tensor_data();
                sink.add(0, std::move(back));
            };
        }
        return withoutBases(callNode(node_, inputs, program_.device()));
    }

private:
    at::Tensor undone(const at::Tensor &gradient) const {
        if (node_.is({"reshape"}))
            return gradient.reshape(graph_[node_.input()].sizes);
        const Shape order = node_.integers("dims");
        Shape back(order.size());
        for (size_t axis = 0; axis < order.size(); ++axis)
            back.at(static_cast<size_t>(order[axis])) = static_cast<int64_t>(axis);
        return gradient.permute(back);
    }
};

class PasteKernel : public NodeKernel {
public:
    using NodeKernel::NodeKernel;

    Cost cost() const override {
        Cost cost = autogradCost(program_, node_);
        cost.keptValues = {};
        cost.outputLayout = Layout::LikeInput;
        cost.backward.bytes -= 2 * static_cast<double>(output().bytes());
        return cost;
    }

    Tensors run(Tensors inputs, Pullback *pullback) const override {
        if (pullback != nullptr) {
            *pullback = [this](Tensors gradients, GradientSink &sink) {
                const Shape corners = node_.integers("corners");
                for (size_t index = 0; const ValueId part : node_.arguments[1].values) {
                    if (program_.needsGradient(part))
                        sink.add(index + 1, pastedPart(gradients[0], graph_[part].sizes, corners, index).clone());
                    ++index;
                }
            };
        }
        return callNode(node_, inputs, program_.device());
    }
};

} // namespace

std::unique_ptr<Kernel> makeViewKernel(const Program &program, const Node &node) {
    if (node.is({"select", "slice", "narrow", "unbind", "split", "split_with_sizes", "chunk"}))
        return std::make_unique<SliceKernel>(program, node);
    if (node.is({"reshape", "permute"}))
        return std::make_unique<ReshapeKernel>(program, node);
    if (node.is({"paste"}) && !program.needsGradient(node.input()))
        return std::make_unique<PasteKernel>(program, node);
    return nullptr;
}

} // namespace blindspot
