#include "engine/kernels/convolver.h"

#include "engine/kernels/depthwise_loops.h"

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/convolution_backward.h>
#include <ATen/ops/empty.h>

namespace blindspot {
namespace {

constexpr int64_t MostSubPixelChannels = 64;

} // namespace

Convolver::Convolver(std::shared_ptr<FilterWeights> weights, Convolution settings, Shape inputSizes, Ties ties)
    : weights_(std::move(weights)), settings_(std::move(settings)), inputSizes_(std::move(inputSizes)),
      forward_(weights_, settings_, inputSizes_, ties) {
    const Shape &sizes = weights_->sizes();
    const auto isPaddedWithinReach = [&](size_t axis) {
        return settings_.padding[axis] <= settings_.dilation[axis] * (sizes[axis + 2] - 1);
    };
    const int64_t phases = elementCount(settings_.stride);
    const bool hasPlainTaps = settings_.groups == 1 && settings_.dilation == Shape{1, 1};
    const bool tapsTile = settings_.stride == Shape{sizes[2], sizes[3]};
    if (forward_.routine() == Routine::Depthwise)
        route_ = Route::Depthwise;
    else if (phases == 1 && isPaddedWithinReach(0) && isPaddedWithinReach(1))
        route_ = Route::Flipped;
    else if (hasPlainTaps && (phases * sizes[1] <= MostSubPixelChannels || tapsTile))
        route_ = Route::SubPixel;
}

void Convolver::prepareBackward() {
    const Shape sizes = weights_->sizes();
    Convolution reverse = settings_;
    reverse.stride = {1, 1};
    if (route_ == Route::Flipped) {
        for (size_t axis = 0; axis < 2; ++axis)
            reverse.padding[axis] = settings_.dilation[axis] * (sizes[axis + 2] - 1) - settings_.padding[axis];
        const int64_t groups = settings_.groups;
        const auto flip = [groups](const at::Tensor &weight) {
            const at::Tensor turned = weight.unflatten(0, {groups, -1}).transpose(1, 2).flatten(0, 1);
            return weight.size(2) * weight.size(3) > 1 ? turned.flip({2, 3}) : turned;
        };
        backward_.emplace(weights_, reverse, forward_.outputSizes(), Ties::MayBreak,
                          Filter::Reversal{{sizes[1] * groups, sizes[0] / groups, sizes[2], sizes[3]}, {}, flip});
    } else if (route_ == Route::SubPixel) {
        // Tap t * stride + r of the filter reaches the input pixels at offset r, so r moves to the channels.
        const int64_t down = settings_.stride[0];
        const int64_t across = settings_.stride[1];
        const int64_t rows = (sizes[2] + down - 1) / down;
        const int64_t columns = (sizes[3] + across - 1) / across;
        const auto byOffset = [=](const at::Tensor &weight) {
            return at::constant_pad_nd(weight, {0, columns * across - sizes[3], 0, rows * down - sizes[2]})
                .reshape({sizes[0], sizes[1], rows, down, columns, across})
                .permute({3, 5, 1, 0, 2, 4})
                .flatten(0, 2)
                .flip({2, 3});
        };
        reverse.padding = {rows - 1, columns - 1};
        backward_.emplace(
            weights_, reverse, forward_.outputSizes(), Ties::MayBreak,
            Filter::Reversal{{down * across * sizes[1], sizes[0], rows, columns}, {down, across}, byOffset});
    } else if (route_ == Route::Library) {
        libraryWeights_ = weights_->use(
            {Routine::Aten, true, {}, [](const at::Tensor &weight) { return weight.contiguous(ChannelsLast); }});
    }
}

at::Tensor Convolver::forward(const at::Tensor &input, const at::Tensor &bias) const {
    return forward_.apply(input, bias);
}

at::Tensor Convolver::backward(const at::Tensor &outputGradient, at::Tensor sum) const {
    if (route_ == Route::Flipped && backward_ && sum.defined())
        return backward_->applyAndAdd(outputGradient, std::move(sum));
    if (route_ == Route::Depthwise && canAddInto(sum)) {
        depthwise::pullBack(outputGradient, forward_.laidOut(), settings_, sum, sum);
        return sum;
    }
    at::Tensor gradient;
    if (route_ == Route::Depthwise) {
        gradient = at::empty(inputSizes_, outputGradient.options(), ChannelsLast);
        depthwise::pullBack(outputGradient, forward_.laidOut(), settings_, {}, gradient);
    } else if (backward_) {
        gradient = backward_->apply(outputGradient, {});
    } else {
        gradient = convolutionInputGradient(outputGradient, weights_->read(*libraryWeights_), settings_, inputSizes_,
                                            ChannelsLast);
    }
    if (route_ == Route::SubPixel)
        gradient = fromSubPixels(std::move(gradient));
    return sum.defined() ? gradient.add_(sum) : gradient;
}

void Convolver::adjust(Cost &cost) const {
    cost.forwardScratch += forward_.scratchBytes();
    cost.forward.flops *= forward_.relativeWork();
    cost.backwardWeightBytes = route_ == Route::Depthwise ? 0 : weights_->bytes();
    if (backward_) {
        cost.backwardScratch += backward_->scratchBytes();
        cost.backward.flops *= backward_->relativeWork();
    }
}

at::Tensor Convolver::fromSubPixels(at::Tensor subPixels) const {
    const int64_t down = settings_.stride[0];
    const int64_t across = settings_.stride[1];
    const int64_t rows = subPixels.size(2) * down;
    const int64_t columns = subPixels.size(3) * across;
    const at::Tensor padded = subPixels.permute({0, 2, 3, 1})
                                  .unflatten(3, {down, -1})
                                  .transpose(2, 3)
                                  .reshape({inputSizes_[0], rows, columns, inputSizes_[1]})
                                  .permute({0, 3, 1, 2});
    subPixels.reset();
    if (padded.sizes() == inputSizes_ && settings_.padding == Shape{0, 0})
        return padded.tensor_data();
    const int64_t top = settings_.padding[0];
    const int64_t left = settings_.padding[1];
    return at::constant_pad_nd(padded, {-left, inputSizes_[3] + left - columns, -top, inputSizes_[2] + top - rows});
}

at::Tensor convolutionInputGradient(const at::Tensor &outputGradient, const at::Tensor &weight,
                                    const Convolution &settings, const Shape &inputSizes, at::MemoryFormat format) {
    // Only its size and layout are read.
    const at::Tensor input =
        at::empty(inputSizes, outputGradient.options(), inputSizes.size() == 4 ? format : at::MemoryFormat::Contiguous);
    return std::get<0>(at::convolution_backward(outputGradient, input, weight, std::nullopt, settings.stride,
                                                settings.padding, settings.dilation, settings.isTransposed,
                                                settings.outputPadding, settings.groups, {true, false, false}));
}

} // namespace blindspot
