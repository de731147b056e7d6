#include "engine/kernels/sampler_loops.h"

#include "engine/gpu/cuda_module.h"
#include "engine/kernels/cpu_loops.h"

#include <ATen/Parallel.h>

namespace blindspot {
namespace {

constexpr int64_t QueriesPerTask = 64;
constexpr int64_t WidestBlock = 32;

template <class T, size_t Rank> Strided<T, Rank> strided(const at::Tensor &tensor) {
    Strided<T, Rank> view;
    if (tensor.defined()) {
        view.data = tensor.data_ptr<T>();
        std::ranges::copy(tensor.sizes(), view.sizes.begin());
        std::ranges::copy(tensor.strides(), view.strides.begin());
    }
    return view;
}

template <class T> SamplePoints<T> pointsIn(const at::Tensor &image, const SamplerInputs &inputs) {
    const auto half = [&](int64_t axis) {
        return static_cast<T>(image.size(axis) - (inputs.alignCorners ? 1 : 0)) / 2;
    };
    return {strided<T, 4>(image),
            strided<T, 4>(inputs.grid),
            strided<T, 3>(inputs.weights),
            half(3),
            half(2),
            inputs.alignCorners ? 0 : T{0.5}};
}

/// Launches the kernel that reads 16 bytes at a time, if every pixel and every one of the contiguous `rows` allows it.
template <template <class, size_t> class Kernel, class T, class... More>
void launchWidest(const SamplePoints<T> &points, auto *rows, More... more) {
    constexpr size_t Width = 16 / sizeof(T);
    const auto isAligned = [](const T *first) { return reinterpret_cast<uintptr_t>(first) % 16 == 0; };
    const auto isWhole = [](int64_t elements) { return elements % int64_t{Width} == 0; };
    const std::array<int64_t, 4> &strides = points.image.strides;
    if (isAligned(points.image.data) && isAligned(rows) &&
        std::ranges::all_of(std::array{points.channels(), strides[0], strides[2], strides[3]}, isWhole))
        cudaModule().launch(Kernel<T, Width>{points, rows, more...});
    else
        cudaModule().launch(Kernel<T, 1>{points, rows, more...});
}

/// Covers the channels with blocks whose width is known when compiling, so that their sums stay in registers.
template <int64_t Width = WidestBlock, class Action>
void forEachBlock(int64_t channel, int64_t end, const Action &action) {
    for (; channel + Width <= end; channel += Width)
        action(channel, std::integral_constant<size_t, Width>());
    if constexpr (Width > 1)
        forEachBlock<(Width > 4 ? Width / 2 : 1)>(channel, end, action);
}

/// Rows count through all images' queries.
template <class T>
BLINDSPOT_FOR_EACH_ISA void sumRows(const SamplePoints<T> points, int64_t begin, int64_t end, T *output) {
    for (int64_t row = begin; row < end; ++row) {
        const int64_t n = row / points.queries();
        const int64_t query = row % points.queries();
        forEachBlock(0, points.channels(), [&](int64_t channel, auto width) {
            std::array<T, width> sum{};
            for (int64_t point = 0; point < points.count(); ++point) {
                const T weight = points.weight(n, query, point);
                points.forEachCorner(n, query, point, [&](const Corner<T> &corner) {
                    const T *pixel = points.image.data + corner.offset + channel;
#pragma omp simd
                    for (size_t lane = 0; lane < width; ++lane)
                        sum[lane] += weight * corner.share * pixel[lane];
                });
            }
            std::ranges::copy(sum, output + row * points.channels() + channel);
        });
    }
}

template <class T>
BLINDSPOT_FOR_EACH_ISA void scatterChannels(const SamplePoints<T> points, int64_t n, int64_t begin, int64_t end,
                                            const T *gradients) {
    forEachBlock(begin, end, [&](int64_t channel, auto width) {
        for (int64_t query = 0; query < points.queries(); ++query) {
            std::array<T, width> gradient{};
            std::copy_n(gradients + (n * points.queries() + query) * points.channels() + channel, width(),
                        gradient.begin());
            for (int64_t point = 0; point < points.count(); ++point) {
                const T weight = points.weight(n, query, point);
                points.forEachCorner(n, query, point, [&](const Corner<T> &corner) {
                    if (!corner.reachesImage())
                        return;
                    T *pixel = points.image.data + corner.offset + channel;
#pragma omp simd
                    for (size_t lane = 0; lane < width; ++lane)
                        pixel[lane] += weight * corner.share * gradient[lane];
                });
            }
        }
    });
}

template <class T>
BLINDSPOT_FOR_EACH_ISA void differentiateRows(const SamplePoints<T> points, int64_t begin, int64_t end,
                                              const T *gradients, T *byPlace, T *byWeight) {
    for (int64_t row = begin; row < end; ++row) {
        const int64_t n = row / points.queries();
        const int64_t query = row % points.queries();
        const auto dotWithGradient = [&](const T *pixel) {
            T dot = 0;
            forEachBlock(0, points.channels(), [&](int64_t channel, auto width) {
                const T *gradient = gradients + row * points.channels() + channel;
                std::array<T, width> products{};
#pragma omp simd
                for (size_t lane = 0; lane < width; ++lane)
                    products[lane] = (pixel + channel)[lane] * gradient[lane];
                dot += total(products);
            });
            return dot;
        };
        for (int64_t point = 0; point < points.count(); ++point)
            points.differentiate(n, query, point, dotWithGradient, byPlace, byWeight);
    }
}

} // namespace

at::Tensor fusedSampleSum(const SamplerInputs &inputs) {
    const at::Tensor output = inputs.image.new_empty({inputs.grid.size(0), inputs.grid.size(1), inputs.image.size(1)});
    withFloatOrDouble(output.scalar_type(), [&]<class T>(T) {
        const SamplePoints<T> points = pointsIn<T>(inputs.image, inputs);
        if (output.is_cuda())
            launchWidest<threads::SumSamples>(points, output.data_ptr<T>());
        else
            at::parallel_for(0, points.rows(), QueriesPerTask,
                             [&](int64_t begin, int64_t end) { sumRows(points, begin, end, output.data_ptr<T>()); });
    });
    return output;
}

void addImageGradient(const SamplerInputs &inputs, const at::Tensor &outputGradient, const at::Tensor &sum) {
    const int64_t blocks = (sum.size(1) + WidestBlock - 1) / WidestBlock;
    withFloatOrDouble(sum.scalar_type(), [&]<class T>(T) {
        const SamplePoints<T> points = pointsIn<T>(sum, inputs);
        if (sum.is_cuda()) {
            cudaModule().launch(threads::SpreadGradient<T>{points, outputGradient.const_data_ptr<T>()});
            return;
        }
        at::parallel_for(0, sum.size(0) * blocks, 1, [&](int64_t begin, int64_t end) {
            for (int64_t task = begin; task < end; ++task) {
                const int64_t first = task % blocks * WidestBlock;
                scatterChannels(points, task / blocks, first, std::min(first + WidestBlock, points.channels()),
                                outputGradient.const_data_ptr<T>());
            }
        });
    });
}

std::pair<at::Tensor, at::Tensor> pointGradients(const SamplerInputs &inputs, const at::Tensor &outputGradient) {
    const at::Tensor byPlace = inputs.grid.new_empty(inputs.grid.sizes());
    const at::Tensor byWeight = inputs.grid.new_empty(inputs.grid.sizes().slice(0, 3));
    withFloatOrDouble(byPlace.scalar_type(), [&]<class T>(T) {
        const SamplePoints<T> points = pointsIn<T>(inputs.image, inputs);
        if (byPlace.is_cuda()) {
            launchWidest<threads::DifferentiatePoints>(points, outputGradient.const_data_ptr<T>(),
                                                       byPlace.data_ptr<T>(), byWeight.data_ptr<T>());
            return;
        }
        at::parallel_for(0, points.rows(), QueriesPerTask, [&](int64_t begin, int64_t end) {
            differentiateRows(points, begin, end, outputGradient.const_data_ptr<T>(), byPlace.data_ptr<T>(),
                              byWeight.data_ptr<T>());
        });
    });
    return {byPlace, byWeight};
}

} // namespace blindspot
