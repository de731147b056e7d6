#include "engine/kernels/autograd_cost.h"
#include "engine/kernels/cpu_loops.h"
#include "engine/kernels/kernels.h"

namespace blindspot {
namespace {

constexpr int64_t NormalisedPerTask = 8192;

template <class T> struct NormRows {
    int64_t width;
    const T *input;
    const T *weight;
    T *moments; ///< For each row, its mean and one over its deviation.
};

/// In an order that does not depend on where the numbers lie in memory.
template <class T, class Term> T sumOver(int64_t count, const Term &term) {
    constexpr int64_t Width = 16;
    std::array<T, Width> sums{};
    int64_t first = 0;
    for (; first + Width <= count; first += Width) {
#pragma omp simd
        for (int64_t lane = 0; lane < Width; ++lane)
            sums[static_cast<size_t>(lane)] += term(first + lane);
    }
    T sum = total(sums);
    for (; first < count; ++first)
        sum += term(first);
    return sum;
}

template <class T>
BLINDSPOT_FOR_EACH_ISA void normaliseRows(const NormRows<T> rows, const T *bias, T eps, T *output, int64_t begin,
                                          int64_t end) {
    const int64_t width = rows.width;
    for (int64_t row = begin; row < end; ++row) {
        const T *x = rows.input + row * width;
        const T mean = sumOver<T>(width, [&](int64_t at) { return x[at]; }) / static_cast<T>(width);
        const T squares = sumOver<T>(width, [&](int64_t at) { return (x[at] - mean) * (x[at] - mean); });
        const T scale = 1 / std::sqrt(squares / static_cast<T>(width) + eps);
        rows.moments[2 * row] = mean;
        rows.moments[2 * row + 1] = scale;
#pragma omp simd
        for (int64_t at = 0; at < width; ++at)
            output[row * width + at] = (x[at] - mean) * scale * rows.weight[at] + bias[at];
    }
}

/// `result` may be `gradients`.
template <class T>
BLINDSPOT_FOR_EACH_ISA void pullBackRows(const NormRows<T> rows, const T *gradients, T *result, int64_t begin,
                                         int64_t end) {
    const int64_t width = rows.width;
    for (int64_t row = begin; row < end; ++row) {
        const T *x = rows.input + row * width;
        const T *gradient = gradients + row * width;
        const T mean = rows.moments[2 * row];
        const T scale = rows.moments[2 * row + 1];
        const T shift =
            sumOver<T>(width, [&](int64_t at) { return gradient[at] * rows.weight[at]; }) / static_cast<T>(width);
        const T tilt = sumOver<T>(width, [&](int64_t at) { return gradient[at] * rows.weight[at] * (x[at] - mean); }) *
                       scale * scale / static_cast<T>(width);
#pragma omp simd
        for (int64_t at = 0; at < width; ++at)
            result[row * width + at] = (gradient[at] * rows.weight[at] - shift - (x[at] - mean) * tilt) * scale;
    }
}

class LayerNormKernel : public NodeKernel {
public:
    LayerNormKernel(const Program &program, const Node &node)
        : NodeKernel(program, node), width_(elementCount(node.integers("normalized_shape"))) {}

    Cost cost() const override {
        Cost cost = autogradCost(program_, node_);
        const bool isCopied = !program_.placeholder(node_.input()).is_contiguous();
        cost.keptValues = isCopied ? std::vector<ValueId>() : std::vector{node_.input()};
        cost.forwardScratch = isCopied ? output().bytes() : 0;
        cost.keptBytes = output().bytes() / width_ * 2 + cost.forwardScratch;
        cost.reusesGradient = true;
        return cost;
    }

    Tensors run(Tensors inputs, Pullback *pullback) const override {
        const at::Tensor input = inputs[0].contiguous();
        const at::Tensor weight = node_.tensor("weight") != NoValue ? inputs[1].contiguous() : input.new_ones({width_});
        const at::Tensor bias =
            node_.tensor("bias") != NoValue ? inputs.back().contiguous() : input.new_zeros({width_});
        const at::Tensor moments = input.new_empty({input.numel() / width_, 2});
        const at::Tensor result = input.new_empty(input.sizes());
        const double eps = node_.literal("eps").toDouble();
        forRows(input, weight, moments, [&]<class T>(const NormRows<T> &rows, int64_t begin, int64_t end) {
            normaliseRows(rows, bias.const_data_ptr<T>(), static_cast<T>(eps), result.data_ptr<T>(), begin, end);
        });
        if (pullback != nullptr) {
            *pullback = [this, input, weight, moments](Tensors gradients, GradientSink &sink) {
                const at::Tensor gradient = std::exchange(gradients[0], {}).contiguous();
                const at::Tensor back = canOverwrite(gradient) ? gradient : gradient.new_empty(gradient.sizes());
                forRows(input, weight, moments, [&]<class T>(const NormRows<T> &rows, int64_t begin, int64_t end) {
                    pullBackRows(rows, gradient.const_data_ptr<T>(), back.data_ptr<T>(), begin, end);
                });
                const at::Tensor sum = sink.take(0);
                sink.add(0, sum.defined() ? back.add_(sum) : back);
            };
        }
        return {result};
    }

private:
    template <class Action>
    void forRows(const at::Tensor &input, const at::Tensor &weight, const at::Tensor &moments,
                 const Action &action) const {
        withFloatOrDouble(input.scalar_type(), [&]<class T>(T) {
            const NormRows<T> rows{width_, input.const_data_ptr<T>(), weight.const_data_ptr<T>(),
                                   moments.data_ptr<T>()};
            at::parallel_for(0, moments.size(0), NormalisedPerTask / width_ + 1,
                             [&](int64_t begin, int64_t end) { action(rows, begin, end); });
        });
    }

    int64_t width_;
};

} // namespace

std::unique_ptr<Kernel> makeLayerNormKernel(const Program &program, const Node &node) {
    if (!node.is({"layer_norm"}) || !program.usesCpuLoops())
        return nullptr;
    const Value &input = program.graph()[node.input()];
    const Shape sizes = node.integers("normalized_shape");
    const auto isFrozen = [&](ValueId factor) {
        return factor == NoValue || (!program.needsGradient(factor) && program.graph()[factor].sizes == sizes &&
                                     program.graph()[factor].dtype == input.dtype);
    };
    const bool endsSo = !sizes.empty() && sizes.size() <= input.sizes.size() &&
                        std::equal(sizes.rbegin(), sizes.rend(), input.sizes.rbegin());
    if (!isFloatOrDouble(input.dtype) || input.elements() == 0 || !endsSo || !isFrozen(node.tensor("weight")) ||
        !isFrozen(node.tensor("bias")))
        return nullptr;
    return std::make_unique<LayerNormKernel>(program, node);
}

} // namespace blindspot
