#include "engine/kernels/autograd_cost.h"
#include "engine/kernels/cpu_loops.h"
#include "engine/kernels/exponential.h"
#include "engine/kernels/kernels.h"

#include <ATen/ops/empty_like.h>

#include <numbers>

namespace blindspot {
namespace {

constexpr int64_t ActivationsPerTask = 16384;
constexpr int InterleavedLanes = 16; ///< Each step waits for the one before, so two vectors go at once.

template <class T> struct Activated {
    T value;
    T slope;
};

/// `x * sigmoid(u)`, where `u` changes with `x` at that rate.
template <class T> Activated<T> gated(T x, T u, T rate) {
    const T exponent = u * -std::numbers::log2e_v<T>;
    const T odds = powerOfTwo(exponent);
    const T gate = 1 / (1 + (exponent > 127 ? INFINITY : odds));
    return {x * gate, gate * (1 + x * rate * (1 - gate))};
}

struct Silu {
    template <class T> static Activated<T> of(T x) { return gated<T>(x, x, 1); }
};

struct TanhGelu {
    template <class T> static Activated<T> of(T x) {
        constexpr T Scale = 2 * std::numbers::sqrt2_v<T> * std::numbers::inv_sqrtpi_v<T>;
        constexpr T Cubic = 0.044715;
        return gated<T>(x, Scale * x * (1 + Cubic * x * x), Scale * (1 + 3 * Cubic * x * x));
    }
};

struct Gelu {
    static double shareBelow(double x, double /*bell*/) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

    /// Abramowitz and Stegun's 7.1.26, which is within 1e-7, and which ATen's vectors use too.
    static float shareBelow(float x, float bell) {
        const float t = 1 / (1 + 0.3275911F / std::numbers::sqrt2_v<float> * std::abs(x));
        const float series =
            (((1.061405429F * t - 1.453152027F) * t + 1.421413741F) * t - 0.284496736F) * t + 0.254829592F;
        const float tail = 0.5F * series * t * bell;
        return x < 0 ? tail : 1 - tail;
    }

    template <class T> static Activated<T> of(T x) {
        const T bell = powerOfTwo(x * x * (std::numbers::log2e_v<T> / -2));
        const T share = shareBelow(x, bell);
        return {x * share, share + x * bell * (std::numbers::inv_sqrtpi_v<T> / std::numbers::sqrt2_v<T>)};
    }
};

/// `values` may be `input`, and `slopes` null.
template <class Function, class T>
BLINDSPOT_FOR_EACH_ISA void activate(const T *input, T *values, T *slopes, int64_t begin, int64_t end) {
    if (slopes == nullptr) {
#pragma omp simd simdlen(InterleavedLanes)
        for (int64_t index = begin; index < end; ++index)
            values[index] = Function::of(input[index]).value;
        return;
    }
#pragma omp simd simdlen(InterleavedLanes)
    for (int64_t index = begin; index < end; ++index) {
        const T x = input[index];
        values[index] = Function::of(x).value;
        slopes[index] = Function::of(x).slope;
    }
}

template <class Function> class ActivationKernel : public NodeKernel {
public:
    using NodeKernel::NodeKernel;

    Cost cost() const override {
        Cost cost = autogradCost(program_, node_);
        cost.keptValues = {};
        cost.keptBytes = output().bytes();
        cost.overwritesInput = cost.reusesGradient = true;
        return cost;
    }

    Tensors run(Tensors inputs, Pullback *pullback) const override {
        at::Tensor &input = inputs[0];
        if (!input.is_non_overlapping_and_dense())
            input = input.clone();
        const at::Tensor values = canOverwrite(input) ? input : at::empty_like(input);
        const at::Tensor slopes = pullback != nullptr ? at::empty_like(input) : at::Tensor();
        withFloatOrDouble(input.scalar_type(), [&]<class T>(T) {
            at::parallel_for(0, input.numel(), ActivationsPerTask, [&](int64_t begin, int64_t end) {
                activate<Function, T>(input.const_data_ptr<T>(), values.data_ptr<T>(),
                                      slopes.defined() ? slopes.data_ptr<T>() : nullptr, begin, end);
            });
        });
        if (pullback != nullptr) {
            *pullback = [slopes](Tensors gradients, GradientSink &sink) {
                const bool isOwn = canOverwrite(gradients[0]) && gradients[0].strides() == slopes.strides();
                sink.add(0, isOwn ? gradients[0].mul_(slopes) : slopes.mul(gradients[0]));
            };
        }
        return {values};
    }
};

} // namespace

std::unique_ptr<Kernel> makeActivationKernel(const Program &program, const Node &node) {
    if (!node.is({"silu", "gelu"}) || !program.usesCpuLoops() || !isFloatOrDouble(program.graph()[node.input()].dtype))
        return nullptr;
    if (node.is({"silu"}))
        return std::make_unique<ActivationKernel<Silu>>(program, node);
    if (node.literal("approximate").toStringRef() == "tanh")
        return std::make_unique<ActivationKernel<TanhGelu>>(program, node);
    return std::make_unique<ActivationKernel<Gelu>>(program, node);
}

} // namespace blindspot
