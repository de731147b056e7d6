#include "engine/kernels/autograd_cost.h"
#include "engine/kernels/filter.h"
#include "engine/kernels/kernels.h"
#include "engine/kernels/product_loops.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>

namespace blindspot {
namespace {

/// For each row of the result, the input's row that it takes, or -1. An image's rows are its pixels.
at::Tensor sourceRows(const Graph &graph, const Node &node) {
    if (node.is({"linear_of_rows"}))
        return graph[node.tensor("rows")].constant.contiguous();
    const Value &image = graph[node.input()];
    const Shape stride = Convolution::of(graph, node).value_or(Convolution()).stride;
    return at::arange(image.elements() / image.size(1), at::kLong)
        .view({image.size(0), image.size(2), image.size(3)})
        .slice(1, 0, {}, stride.at(0))
        .slice(2, 0, {}, stride.at(1))
        .contiguous();
}

/// Filters lay the weights out, as for any 1x1 convolution.
Filter pointwiseFilter(const std::shared_ptr<FilterWeights> &weights, const std::optional<Filter::Reversal> &reversal) {
    return {weights, {{1, 1}, {0, 0}, {1, 1}, {0, 0}}, {1, 1, 1, 1}, Ties::Kept, reversal};
}

class PickedRowsKernel : public NodeKernel {
public:
    PickedRowsKernel(const Program &program, const Node &node, const std::shared_ptr<FilterWeights> &weights)
        : NodeKernel(program, node), isImage_(!node.is({"linear_of_rows"})), weightBytes_(weights->bytes()),
          forward_(pointwiseFilter(weights, {})) {
        const at::Tensor sources = sourceRows(graph_, node);
        for (int64_t row = 0; const int64_t source : std::span(sources.const_data_ptr<int64_t>(), sources.numel())) {
            (source < 0 ? paddingRows_ : resultRows_).push_back(row++);
            if (source >= 0)
                inputRows_.push_back(source);
        }
        const auto turned = [](const at::Tensor &weight) { return weight.transpose(0, 1); };
        if (program.needsGradient(node.input()))
            backward_ = pointwiseFilter(weights, {{{weights->sizes()[1], weights->sizes()[0], 1, 1}, {}, turned}});
    }

    bool readsInput(size_t position) const override { return position != 1; }

    Cost cost() const override {
        Cost cost = autogradCost(program_, node_);
        cost.keptValues = {};
        cost.sumsInPlace = true;
        cost.outputLayout = isImage_ ? Layout::ChannelsLast : Layout::Contiguous;
        cost.forwardScratch = program_.placeholder(node_.input()).is_contiguous(format()) ? 0 : input().bytes();
        cost.backwardScratch = 0;
        cost.backwardWeightBytes = weightBytes_;
        return cost;
    }

    Tensors run(Tensors inputs, Pullback *pullback) const override {
        const at::Tensor bias = node_.tensor("bias") != NoValue ? inputs[2].contiguous() : at::Tensor();
        const at::Tensor result = at::empty(output().sizes, inputs[0].options(), format());
        product::convolve(asPixels(inputs[0]), forward_.laidOut(), bias, asPixels(result), {inputRows_, resultRows_});
        if (!paddingRows_.empty())
            fillPadding(result, bias.defined() ? bias : result.new_zeros({result.size(-1)}));
        if (pullback != nullptr)
            *pullback = [this](Tensors gradients, GradientSink &sink) {
                sink.add(0, summed(gradients[0], sink.take(0)));
            };
        return {result};
    }

private:
    const Value &input() const { return graph_[node_.input()]; }
    at::MemoryFormat format() const { return isImage_ ? ChannelsLast : at::MemoryFormat::Contiguous; }

    at::Tensor asPixels(const at::Tensor &tensor) const {
        return isImage_ ? tensor : tensor.reshape({-1, tensor.size(-1), 1, 1});
    }

    void fillPadding(const at::Tensor &result, const at::Tensor &row) const {
        for (const int64_t place : paddingRows_)
            std::memcpy(static_cast<char *>(result.data_ptr()) + static_cast<size_t>(place) * row.nbytes(),
                        row.const_data_ptr(), row.nbytes());
    }

    at::Tensor summed(const at::Tensor &gradient, at::Tensor sum) const {
        const bool adds = sum.defined();
        if (!adds)
            sum = at::empty(input().sizes, gradient.options(), format());
        else if (!canOverwrite(sum) || !sum.is_contiguous(format()))
            sum = sum.clone(format());
        const at::Tensor pixels = asPixels(sum);
        if (!adds && std::ssize(inputRows_) < pixels.numel() / pixels.size(1))
            pixels.zero_();
        if (backward_)
            product::convolve(asPixels(gradient), backward_->laidOut(), adds ? pixels : at::Tensor(), pixels,
                              {resultRows_, inputRows_});
        return sum;
    }

    bool isImage_;
    int64_t weightBytes_;
    Filter forward_;
    std::optional<Filter> backward_;
    std::vector<int64_t> inputRows_, resultRows_, paddingRows_;
};

} // namespace

std::unique_ptr<Kernel> makePickedRowsKernel(const Program &program, const Node &node,
                                             const std::shared_ptr<FilterWeights> &weights) {
    const std::optional<Convolution> settings = Convolution::of(program.graph(), node);
    const bool skipsPixels = settings && weights->sizes()[2] * weights->sizes()[3] == 1 && settings->groups == 1 &&
                             settings->padding == Shape{0, 0} && settings->stride != Shape{1, 1};
    if (!node.is({"linear_of_rows"}) && !(skipsPixels && product::areFastest(weights->type())))
        return nullptr;
    return std::make_unique<PickedRowsKernel>(program, node, weights);
}

} // namespace blindspot
