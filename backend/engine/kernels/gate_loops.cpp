#include "engine/kernels/autograd_cost.h"
#include "engine/kernels/cpu_loops.h"
#include "engine/kernels/filter.h"
#include "engine/kernels/kernels.h"

#include <ATen/ceil_div.h>
#include <ATen/ops/empty_like.h>

namespace blindspot {
namespace {

constexpr int64_t GatedPerSum = 256; ///< Pixels. Short sums lose few digits, and are the same on any number of threads.

/// `result` may be `gradient`.
template <class T>
BLINDSPOT_FOR_EACH_ISA void pullBackGate(const T *image, const T *gate, const T *gradient, T *result, T *sums,
                                         int64_t pixels, int64_t channels) {
    for (int64_t first = 0; first < pixels * channels; first += channels) {
#pragma omp simd
        for (int64_t channel = 0; channel < channels; ++channel) {
            const T given = gradient[first + channel];
            sums[channel] += given * image[first + channel];
            result[first + channel] = given * gate[channel];
        }
    }
}

class GateKernel : public NodeKernel {
public:
    GateKernel(const Program &program, const Node &node, size_t image) : NodeKernel(program, node), image_(image) {}

    Cost cost() const override {
        Cost cost = autogradCost(program_, node_);
        cost.backwardScratch = 0;
        cost.reusesGradient = true;
        return cost;
    }

    Tensors run(Tensors inputs, Pullback *pullback) const override {
        if (pullback != nullptr) {
            *pullback = [this, inputs](Tensors gradients, GradientSink &sink) {
                pullBack(inputs[image_].contiguous(ChannelsLast), inputs[1 - image_].contiguous(),
                         std::exchange(gradients[0], {}), sink);
            };
        }
        return {inputs[image_].mul(inputs[1 - image_])};
    }

private:
    void pullBack(const at::Tensor &image, const at::Tensor &gate, at::Tensor gradient, GradientSink &sink) const {
        gradient = gradient.contiguous(ChannelsLast);
        at::Tensor result = canOverwrite(gradient) ? gradient : at::empty_like(gradient);
        const int64_t channels = image.size(1);
        const int64_t pixels = image.size(2) * image.size(3);
        const int64_t runs = at::ceil_div(pixels, GatedPerSum);
        const at::Tensor sums = image.new_zeros({image.size(0), runs, channels});
        withFloatOrDouble(image.scalar_type(), [&]<class T>(T) {
            at::parallel_for(0, image.size(0) * runs, 1, [&](int64_t begin, int64_t end) {
                for (int64_t run = begin; run < end; ++run) {
                    const int64_t first = run % runs * GatedPerSum;
                    const int64_t offset = (run / runs * pixels + first) * channels;
                    pullBackGate(image.const_data_ptr<T>() + offset, gate.const_data_ptr<T>() + run / runs * channels,
                                 gradient.const_data_ptr<T>() + offset, result.data_ptr<T>() + offset,
                                 sums.data_ptr<T>() + run * channels, std::min(GatedPerSum, pixels - first), channels);
                }
            });
        });
        gradient.reset();
        sink.add(image_, std::move(result));
        sink.add(1 - image_, sums.sum(1).view(gate.sizes()));
    }

    size_t image_; ///< Its place among the two factors.
};

} // namespace

std::unique_ptr<Kernel> makeGateKernel(const Program &program, const Node &node) {
    const std::vector<ValueId> inputs = node.inputs();
    if (!node.is({"mul"}) || !program.usesCpuLoops() || inputs.size() != 2 || !program.needsGradient(inputs[0]) ||
        !program.needsGradient(inputs[1]))
        return nullptr;
    for (const size_t place : {0U, 1U}) {
        const Value &image = program.graph()[inputs[place]];
        const Value &gate = program.graph()[inputs[1 - place]];
        if (image.rank() == 4 && gate.sizes == Shape{image.size(0), image.size(1), 1, 1} &&
            image.elements() > gate.elements() && gate.dtype == image.dtype && isFloatOrDouble(image.dtype) &&
            program.placeholder(inputs[place]).is_contiguous(ChannelsLast))
            return std::make_unique<GateKernel>(program, node, place);
    }
    return nullptr;
}

} // namespace blindspot
