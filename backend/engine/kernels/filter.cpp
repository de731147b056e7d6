#include "engine/kernels/filter.h"

#include "engine/kernels/winograd_loops.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/conv2d.h>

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

} // namespace

bool cpuConvolvesBfloat16() {
    constexpr const char *Probe = "mkldnn::_is_mkldnn_bf16_supported";
    return findOperator(Probe) != nullptr && callOperator(Probe, {}).toBool();
}

Filter::Filter(const at::Tensor &weight, Convolution settings, Shape inputSizes, Ties ties)
    : settings_(std::move(settings)), inputSizes_(std::move(inputSizes)) {
    if (ties == Ties::MayBreak && winograd::suits(weight, settings_, inputSizes_)) {
        routine_ = Routine::Winograd;
        weight_ = winograd::pack(weight);
    } else if (canPack(weight.scalar_type())) {
        routine_ = Routine::OneDnn;
        weight_ = callOperator(PackOperator, {weight.contiguous(ChannelsLast), settings_.padding, settings_.stride,
                                              settings_.dilation, settings_.groups, inputSizes_})
                      .toTensor();
    } else {
        weight_ = weight.contiguous(ChannelsLast);
    }
}

at::Tensor Filter::apply(const at::Tensor &input, const at::Tensor &bias) const {
    if (routine_ == Routine::Winograd)
        return winograd::convolve(input, weight_, bias, settings_.padding);
    const std::optional<at::Tensor> offsets = bias.defined() ? std::optional(bias.contiguous()) : std::nullopt;
    if (routine_ == Routine::Aten)
        return at::conv2d(input.contiguous(ChannelsLast), weight_, offsets, settings_.stride, settings_.padding,
                          settings_.dilation, settings_.groups);
    return callOperator("mkldnn::_convolution_pointwise",
                        {input, weight_, offsets, settings_.padding, settings_.stride, settings_.dilation,
                         settings_.groups, "none", noScalars(), c10::IValue()})
        .toTensor();
}

at::Tensor Filter::applyAndAdd(const at::Tensor &input, at::Tensor sum) const {
    if (routine_ == Routine::Aten || !canOverwrite(sum) || !sum.is_contiguous(ChannelsLast))
        return apply(input, {}).add_(sum);
    if (routine_ == Routine::Winograd)
        winograd::convolveAndAdd(input, weight_, settings_.padding, sum);
    else
        callOperator("mkldnn::_convolution_pointwise_.binary",
                     {sum, input, weight_, c10::IValue(), settings_.padding, settings_.stride, settings_.dilation,
                      settings_.groups, "add", c10::IValue(), c10::IValue(), noScalars(), c10::IValue()});
    return sum;
}

int64_t Filter::scratchBytes() const {
    return routine_ == Routine::Winograd ? winograd::scratchBytes(weight_, inputSizes_, settings_.padding) : 0;
}

double Filter::relativeWork() const { return routine_ == Routine::Winograd ? winograd::RelativeWork : 1; }

} // namespace blindspot
