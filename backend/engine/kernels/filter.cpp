#include "engine/kernels/filter.h"

#include "engine/kernels/depthwise_loops.h"
#include "engine/kernels/product_loops.h"
#include "engine/kernels/winograd_loops.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/empty.h>

namespace blindspot {
namespace {

/// The oneDNN operators that torch.compile uses. They are the only way to lay weights out ahead of time.
constexpr const char *PackOperator = "mkldnn::_reorder_convolution_weight";

c10::IValue callOperator(const char *name, std::vector<c10::IValue> stack) {
    findOperator(name)->callBoxed(stack);
    return std::move(stack.front());
}

bool canPack(at::ScalarType type) {
    if (findOperator(PackOperator) == nullptr)
        return false;
    return type == at::kFloat || (type == at::kBFloat16 && cpuConvolvesBfloat16());
}

c10::List<std::optional<at::Scalar>> noScalars() { return c10::List<std::optional<at::Scalar>>(); }

at::Tensor arrangedFor(Routine routine, const at::Tensor &weight, const Convolution &settings,
                       const Shape &inputSizes) {
    switch (routine) {
    case Routine::Winograd:
        return winograd::pack(weight);
    case Routine::Product:
        return product::pack(weight);
    case Routine::Depthwise:
        return depthwise::pack(weight);
    case Routine::OneDnn: // For an input of another size, oneDNN converts them if it must.
        return callOperator(PackOperator, {weight.contiguous(ChannelsLast), settings.padding, settings.stride,
                                           settings.dilation, settings.groups, inputSizes})
            .toTensor();
    case Routine::Aten:
        break;
    }
    return weight.contiguous(ChannelsLast);
}

} // namespace

bool cpuConvolvesBfloat16() {
    constexpr const char *Probe = "mkldnn::_is_mkldnn_bf16_supported";
    return findOperator(Probe) != nullptr && callOperator(Probe, {}).toBool();
}

Filter::Filter(std::shared_ptr<FilterWeights> weights, Convolution settings, Shape inputSizes, Ties ties,
               const std::optional<Reversal> &reversal)
    : weights_(std::move(weights)), settings_(std::move(settings)),
      weightSizes_(reversal ? reversal->sizes : weights_->sizes()), inputSizes_(std::move(inputSizes)),
      outputSizes_{inputSizes_[0], weightSizes_[0]} {
    for (size_t axis = 0; axis < 2; ++axis) {
        const int64_t reach = settings_.dilation[axis] * (weightSizes_[axis + 2] - 1);
        outputSizes_.push_back(
            (inputSizes_[axis + 2] + 2 * settings_.padding[axis] - reach - 1) / settings_.stride[axis] + 1);
    }
    const Routine routine = fastestRoutine(ties);
    Shape variant = reversal ? reversal->variant : Shape();
    variant.push_back(settings_.groups);
    layout_ = weights_->use({routine, reversal.has_value(), variant,
                             [routine, reversal, settings = settings_, sizes = inputSizes_](const at::Tensor &plain) {
                                 return arrangedFor(routine, reversal ? reversal->of(plain) : plain, settings, sizes);
                             }});
}

Routine Filter::fastestRoutine(Ties ties) const {
    const at::ScalarType type = weights_->type();
    if (ties == Ties::MayBreak && winograd::suits(weightSizes_, type, settings_, inputSizes_))
        return Routine::Winograd;
    if (depthwise::suits(weightSizes_, type, settings_))
        return Routine::Depthwise;
    if (product::areFastest(type) && weightSizes_[2] * weightSizes_[3] == 1 && settings_.groups == 1 &&
        settings_.stride == Shape{1, 1} && settings_.padding == Shape{0, 0})
        return Routine::Product;
    return canPack(type) ? Routine::OneDnn : Routine::Aten;
}

at::Tensor Filter::apply(const at::Tensor &input, const at::Tensor &bias) const {
    if (routine() == Routine::Winograd)
        return winograd::convolve(input, laidOut(), bias, settings_.padding);
    const std::optional<at::Tensor> offsets = bias.defined() ? std::optional(bias.contiguous()) : std::nullopt;
    if (routine() == Routine::Aten)
        return at::conv2d(input.contiguous(ChannelsLast), laidOut(), offsets, settings_.stride, settings_.padding,
                          settings_.dilation, settings_.groups);
    if (routine() == Routine::OneDnn)
        return callOperator("mkldnn::_convolution_pointwise",
                            {input, laidOut(), offsets, settings_.padding, settings_.stride, settings_.dilation,
                             settings_.groups, "none", noScalars(), c10::IValue()})
            .toTensor();
    at::Tensor result = at::empty(outputSizes_, input.options(), ChannelsLast);
    if (routine() == Routine::Product)
        product::convolve(input, laidOut(), offsets.value_or(at::Tensor()), result);
    else
        depthwise::convolve(input, laidOut(), settings_, offsets.value_or(at::Tensor()), result);
    return result;
}

at::Tensor Filter::applyAndAdd(const at::Tensor &input, at::Tensor sum) const {
    if (routine() == Routine::Aten || routine() == Routine::Depthwise || !canAddInto(sum))
        return apply(input, {}).add_(sum);
    if (routine() == Routine::Winograd)
        winograd::convolveAndAdd(input, laidOut(), settings_.padding, sum);
    else if (routine() == Routine::Product)
        product::convolve(input, laidOut(), sum, sum);
    else
        callOperator("mkldnn::_convolution_pointwise_.binary",
                     {sum, input, laidOut(), c10::IValue(), settings_.padding, settings_.stride, settings_.dilation,
                      settings_.groups, "add", c10::IValue(), c10::IValue(), noScalars(), c10::IValue()});
    return sum;
}

int64_t Filter::scratchBytes() const {
    return routine() == Routine::Winograd ? winograd::scratchElements(weightSizes_[0], inputSizes_, settings_.padding) *
                                                static_cast<int64_t>(at::elementSize(weights_->type()))
                                          : 0;
}

double Filter::relativeWork() const { return routine() == Routine::Winograd ? winograd::RelativeWork : 1; }

} // namespace blindspot
