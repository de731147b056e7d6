#pragma once

#include "engine/kernel.h"
#include "graph/convolution.h"

namespace blindspot {

constexpr auto ChannelsLast = at::MemoryFormat::ChannelsLast;

/// Where it does not, LibTorch falls back on loops that are many times slower than float32.
bool cpuConvolvesBfloat16();

/// Whether equal patches must give equal outputs, to the last bit. A later maximum picks among them by position.
enum class Ties : uint8_t { Kept, MayBreak };

/// A two-dimensional convolution on the CPU, with its weights laid out as the fastest routine for it reads them.
class Filter {
public:
    Filter(const at::Tensor &weight, Convolution settings, Shape inputSizes, Ties ties);

    at::Tensor apply(const at::Tensor &input, const at::Tensor &bias) const;
    /// The convolution without a bias, plus `sum`. It may overwrite `sum`.
    at::Tensor applyAndAdd(const at::Tensor &input, at::Tensor sum) const;

    int64_t scratchBytes() const;
    /// As a share of the direct sum's.
    double relativeWork() const;

private:
    enum class Routine : uint8_t { Winograd, OneDnn, Aten };

    Convolution settings_;
    Shape inputSizes_;
    Routine routine_ = Routine::Aten;
    at::Tensor weight_;
};

} // namespace blindspot
