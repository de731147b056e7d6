#pragma once

#include "engine/kernel.h"
#include "engine/kernels/filter_weights.h"

namespace blindspot {

constexpr auto ChannelsLast = at::MemoryFormat::ChannelsLast;

/// Where it does not, LibTorch falls back on loops that are many times slower than float32.
bool cpuConvolvesBfloat16();

/// Whether equal patches must give equal outputs, to the last bit. A later maximum picks among them by position.
enum class Ties : uint8_t { Kept, MayBreak };

/// A two-dimensional convolution on the CPU, by the fastest routine for it.
class Filter {
public:
    /// The filter of a backward pass, as it follows from the weights.
    struct Reversal {
        Shape sizes;
        Shape variant;
        std::function<at::Tensor(const at::Tensor &)> of;
    };

    Filter(std::shared_ptr<FilterWeights> weights, Convolution settings, Shape inputSizes, Ties ties,
           const std::optional<Reversal> &reversal = {});

    at::Tensor apply(const at::Tensor &input, const at::Tensor &bias) const;
    /// The convolution without a bias, plus `sum`. It may overwrite `sum`.
    at::Tensor applyAndAdd(const at::Tensor &input, at::Tensor sum) const;

    Routine routine() const { return layout_->routine; }
    at::Tensor laidOut() const { return weights_->read(*layout_); }
    const Shape &outputSizes() const { return outputSizes_; }
    int64_t scratchBytes() const;
    /// As a share of the direct sum's.
    double relativeWork() const;

private:
    Routine fastestRoutine(Ties ties) const;

    std::shared_ptr<FilterWeights> weights_;
    Convolution settings_;
    Shape weightSizes_;
    Shape inputSizes_;
    Shape outputSizes_;
    FilterWeights::LayoutInUse layout_;
};

/// Whether a convolution may add its result into the tensor's own memory.
inline bool canAddInto(const at::Tensor &sum) {
    return sum.defined() && canOverwrite(sum) && sum.is_contiguous(ChannelsLast);
}

} // namespace blindspot
