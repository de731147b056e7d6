#include "engine/kernels/convolver.h"

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/convolution_backward.h>
#include <ATen/ops/empty.h>

namespace blindspot {
namespace {

constexpr int64_t MostSubPixelChannels = 64;

} // namespace

Convolver::Convolver(const at::Tensor &weight, Convolution settings, Shape inputSizes, Ties ties)
    : settings_(std::move(settings)), inputSizes_(std::move(inputSizes)), ties_(ties),
      forward_(weight, settings_, inputSizes_, ties) {
    const auto isPaddedWithinReach = [&](size_t axis) {
        return settings_.padding[axis] <= settings_.dilation[axis] * (weight.sizes()[axis + 2] - 1);
    };
    const int64_t phases = elementCount(settings_.stride);
    if (phases == 1 && isPaddedWithinReach(0) && isPaddedWithinReach(1))
        route_ = Route::Flipped;
    else if (settings_.groups == 1 && settings_.dilation == Shape{1, 1} &&
             phases * weight.size(1) <= MostSubPixelChannels)
        route_ = Route::SubPixel;
}

Shape Convolver::outputSizes(const at::Tensor &weight) const {
    Shape sizes{inputSizes_[0], weight.size(0)};
    for (size_t axis = 0; axis < 2; ++axis) {
        const int64_t reach = settings_.dilation[axis] * (weight.sizes()[axis + 2] - 1);
        sizes.push_back((inputSizes_[axis + 2] + 2 * settings_.padding[axis] - reach - 1) / settings_.stride[axis] + 1);
    }
    return sizes;
}

void Convolver::prepareBackward(const at::Tensor &weight) {
    if (backward_ || libraryWeight_.defined())
        return;
    Convolution reverse = settings_;
    reverse.stride = {1, 1};
    if (route_ == Route::Flipped) {
        for (size_t axis = 0; axis < 2; ++axis)
            reverse.padding[axis] = settings_.dilation[axis] * (weight.sizes()[axis + 2] - 1) - settings_.padding[axis];
        const at::Tensor flipped =
            weight.unflatten(0, {settings_.groups, -1}).transpose(1, 2).flatten(0, 1).flip({2, 3});
        backward_.emplace(flipped, reverse, outputSizes(weight), Ties::MayBreak);
    } else if (route_ == Route::SubPixel) {
        // Tap t * stride + r of the filter reaches the input pixels at offset r, so r moves to the channels.
        const int64_t down = settings_.stride[0];
        const int64_t across = settings_.stride[1];
        const int64_t rows = (weight.size(2) + down - 1) / down;
        const int64_t columns = (weight.size(3) + across - 1) / across;
        const at::Tensor byOffset =
            at::constant_pad_nd(weight, {0, columns * across - weight.size(3), 0, rows * down - weight.size(2)})
                .reshape({weight.size(0), weight.size(1), rows, down, columns, across})
                .permute({3, 5, 1, 0, 2, 4})
                .flatten(0, 2);
        reverse.padding = {rows - 1, columns - 1};
        backward_.emplace(byOffset.flip({2, 3}), reverse, outputSizes(weight), Ties::MayBreak);
    } else {
        libraryWeight_ = weight.contiguous(ChannelsLast);
    }
}

at::Tensor Convolver::forward(const at::Tensor &input, const at::Tensor &bias) const {
    return forward_.apply(input, bias);
}

at::Tensor Convolver::backward(const at::Tensor &outputGradient, at::Tensor sum) const {
    if (route_ == Route::Flipped && backward_ && sum.defined())
        return backward_->applyAndAdd(outputGradient, std::move(sum));
    at::Tensor gradient =
        backward_ ? backward_->apply(outputGradient, {})
                  : convolutionInputGradient(outputGradient, libraryWeight_, settings_, inputSizes_, ChannelsLast);
    if (route_ == Route::SubPixel)
        gradient = fromSubPixels(gradient);
    return sum.defined() ? gradient.add_(sum) : gradient;
}

void Convolver::adjust(Cost &cost) const {
    cost.forwardScratch += forward_.scratchBytes();
    cost.forward.flops *= forward_.relativeWork();
    if (backward_) {
        cost.backwardScratch += backward_->scratchBytes();
        cost.backward.flops *= backward_->relativeWork();
    }
}

at::Tensor Convolver::fromSubPixels(const at::Tensor &subPixels) const {
    const int64_t down = settings_.stride[0];
    const int64_t across = settings_.stride[1];
    const int64_t rows = subPixels.size(2) * down;
    const int64_t columns = subPixels.size(3) * across;
    const at::Tensor padded = subPixels.permute({0, 2, 3, 1})
                                  .unflatten(3, {down, -1})
                                  .transpose(2, 3)
                                  .reshape({inputSizes_[0], rows, columns, inputSizes_[1]})
                                  .permute({0, 3, 1, 2});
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
