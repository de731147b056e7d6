#include "engine/kernels/autograd_cost.h"
#include "engine/kernels/cpu_loops.h"
#include "engine/kernels/filter.h"
#include "engine/kernels/kernels.h"
#include "graph/convolution.h"

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/max_pool2d_with_indices.h>
#include <ATen/ops/max_pool2d_with_indices_backward.h>

namespace blindspot {
namespace {

constexpr int64_t ChannelsAtOnce = 64;

/// One spatial axis.
struct Axis {
    int64_t inputs, outputs, window, stride, padding, dilation;

    /// Where a tap of an output's window lies in the input, or -1 in the padding.
    int64_t source(int64_t output, int64_t tap) const {
        const int64_t at = output * stride - padding + tap * dilation;
        return at >= 0 && at < inputs ? at : -1;
    }
};

struct Pooling {
    Axis down, across;
    int64_t channels;
};

/// As in ATen, the first of equals wins and not-a-number always does.
template <class T, class Real> void challenge(const T *pixel, int32_t tap, size_t count, Real *best, int32_t *bestTap) {
#pragma omp simd
    for (size_t channel = 0; channel < count; ++channel) {
        const auto value = static_cast<Real>(pixel[channel]);
        const Real before = best[channel];
        const int32_t tapBefore = bestTap[channel];
        const bool wins = value > before || std::isnan(value) || tapBefore < 0;
        best[channel] = wins ? value : before;
        bestTap[channel] = wins ? tap : tapBefore;
    }
}

/// One row of the output, with the channels last.
template <class T>
BLINDSPOT_FOR_EACH_ISA void poolRow(const Pooling pooling, int64_t row, const T *image, T *largest, uint8_t *winners) {
    using Real = std::conditional_t<std::is_same_v<T, double>, double, float>;
    const auto &[down, across, channels] = pooling;
    for (int64_t place = 0; place < across.outputs * channels;) {
        const int64_t column = place / channels;
        const auto count = static_cast<size_t>(std::min(ChannelsAtOnce, (column + 1) * channels - place));
        std::array<Real, ChannelsAtOnce> best{};
        std::array<int32_t, ChannelsAtOnce> bestTap{};
        best.fill(-std::numeric_limits<Real>::infinity());
        bestTap.fill(-1);
        for (int64_t tapRow = 0; tapRow < down.window; ++tapRow) {
            for (int64_t tapColumn = 0; tapColumn < across.window; ++tapColumn) {
                const int64_t y = down.source(row, tapRow);
                const int64_t x = across.source(column, tapColumn);
                if (y < 0 || x < 0)
                    continue;
                const T *pixel = image + (y * across.inputs + x - column) * channels + place;
                const auto tap = static_cast<int32_t>(tapRow * across.window + tapColumn);
                challenge(pixel, tap, count, best.data(), bestTap.data());
            }
        }
#pragma omp simd
        for (size_t channel = 0; channel < count; ++channel) {
            (largest + place)[channel] = static_cast<T>(best[channel]);
            (winners + place)[channel] = static_cast<uint8_t>(bestTap[channel]);
        }
        place += static_cast<int64_t>(count);
    }
}

/// One row of the input's gradient. It gathers from the windows that cover it, so rows can be written in parallel.
template <class T>
BLINDSPOT_FOR_EACH_ISA void unpoolRow(const Pooling pooling, int64_t y, const T *gradients, const uint8_t *winners,
                                      T *sums) {
    const Axis &down = pooling.down;
    const Axis &across = pooling.across;
    const int64_t channels = pooling.channels;
    std::fill_n(sums, across.inputs * channels, T{});
    for (int64_t tapRow = 0; tapRow < down.window; ++tapRow) {
        const int64_t row = (y + down.padding - tapRow * down.dilation) / down.stride;
        if (row < 0 || row >= down.outputs || down.source(row, tapRow) != y)
            continue;
        for (int64_t column = 0; column < across.outputs; ++column) {
            for (int64_t tapColumn = 0; tapColumn < across.window; ++tapColumn) {
                const int64_t x = across.source(column, tapColumn);
                if (x < 0)
                    continue;
                const int64_t from = (row * across.outputs + column) * channels;
                const auto tap = static_cast<uint8_t>(tapRow * across.window + tapColumn);
                T *pixel = sums + x * channels;
#pragma omp simd
                for (int64_t channel = 0; channel < channels; ++channel) {
                    const T gradient = gradients[from + channel];
                    pixel[channel] += winners[from + channel] == tap ? gradient : T{};
                }
            }
        }
    }
}

class MaxPoolKernel : public NodeKernel {
public:
    MaxPoolKernel(const Program &program, const Node &node)
        : NodeKernel(program, node), sizes_(graph_[node.input()].sizes),
          window_(perAxis(node.integers("kernel_size"), 2)),
          stride_(node.integers("stride").empty() ? window_ : perAxis(node.integers("stride"), 2)),
          padding_(perAxis(node.integers("padding"), 2)), dilation_(perAxis(node.integers("dilation"), 2)),
          pooling_{axis(0), axis(1), sizes_[1]},
          keepsBytes_(program.usesCpuLoops() && (isFloatOrDouble(output().dtype) || output().dtype == at::kBFloat16) &&
                      elementCount(window_) < UINT8_MAX) {}

    Cost cost() const override {
        Cost cost = autogradCost(program_, node_);
        cost.keptValues = {};
        cost.forwardScratch = 0;
        cost.keptBytes = output().elements() * (keepsBytes_ ? 1 : int64_t{sizeof(int64_t)});
        cost.backwardScratch = keepsBytes_ ? 0 : graph_[node_.input()].bytes();
        if (keepsBytes_)
            cost.outputLayout = Layout::ChannelsLast;
        return cost;
    }

    Tensors run(Tensors inputs, Pullback *pullback) const override {
        return {keepsBytes_ ? runWithBytes(inputs[0].contiguous(ChannelsLast), pullback)
                            : runPortably(inputs[0], pullback)};
    }

private:
    Axis axis(size_t index) const {
        return {sizes_[index + 2], output().sizes[index + 2], window_[index],
                stride_[index],    padding_[index],           dilation_[index]};
    }

    at::Tensor runPortably(const at::Tensor &input, Pullback *pullback) const {
        const bool roundsUp = node_.literal("ceil_mode").toBool();
        const auto pooled = at::max_pool2d_with_indices(input, window_, stride_, padding_, dilation_, roundsUp);
        if (pullback != nullptr) {
            *pullback = [this, roundsUp, winners = std::get<1>(pooled)](Tensors gradients, GradientSink &sink) {
                const at::Tensor shapeOnly = at::empty(sizes_, gradients[0].options(), winners.suggest_memory_format());
                sink.add(0, at::max_pool2d_with_indices_backward(gradients[0], shapeOnly, window_, stride_, padding_,
                                                                 dilation_, roundsUp, winners));
            };
        }
        return std::get<0>(pooled);
    }

    at::Tensor runWithBytes(const at::Tensor &input, Pullback *pullback) const {
        at::Tensor result = at::empty(output().sizes, input.options(), ChannelsLast);
        const at::Tensor winners = at::empty({result.numel()}, at::kByte);
        const int64_t rows = pooling_.down.outputs;
        const int64_t rowElements = pooling_.across.outputs * pooling_.channels;
        withRealType(input.scalar_type(), [&]<class T>(T) {
            at::parallel_for(0, sizes_[0] * rows, 1, [&](int64_t begin, int64_t end) {
                for (int64_t row = begin; row < end; ++row)
                    poolRow(pooling_, row % rows, input.const_data_ptr<T>() + row / rows * (input.numel() / sizes_[0]),
                            result.data_ptr<T>() + row * rowElements, winners.data_ptr<uint8_t>() + row * rowElements);
            });
        });
        if (pullback != nullptr)
            *pullback = [this, winners](Tensors gradients, GradientSink &sink) {
                sink.add(0, unpooled(gradients[0].contiguous(ChannelsLast), winners));
            };
        return result;
    }

    at::Tensor unpooled(const at::Tensor &gradient, const at::Tensor &winners) const {
        at::Tensor sums = at::empty(sizes_, gradient.options(), ChannelsLast);
        const int64_t rows = pooling_.down.inputs;
        withRealType(gradient.scalar_type(), [&]<class T>(T) {
            at::parallel_for(0, sizes_[0] * rows, 1, [&](int64_t begin, int64_t end) {
                for (int64_t row = begin; row < end; ++row) {
                    const int64_t image = row / rows * (gradient.numel() / sizes_[0]);
                    unpoolRow(pooling_, row % rows, gradient.const_data_ptr<T>() + image,
                              winners.const_data_ptr<uint8_t>() + image,
                              sums.data_ptr<T>() + row * pooling_.across.inputs * pooling_.channels);
                }
            });
        });
        return sums;
    }

    Shape sizes_;
    Shape window_;
    Shape stride_;
    Shape padding_;
    Shape dilation_;
    Pooling pooling_;
    bool keepsBytes_;
};

} // namespace

std::unique_ptr<Kernel> makeMaxPoolKernel(const Program &program, const Node &node) {
    const bool isBatched = node.is({"max_pool2d"}) && program.graph()[node.input()].rank() == 4;
    if (!isBatched || !arePositive(node.integers("kernel_size")) || !arePositive(node.integers("stride")))
        return nullptr;
    return std::make_unique<MaxPoolKernel>(program, node);
}

} // namespace blindspot
