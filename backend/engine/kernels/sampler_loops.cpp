#include "engine/kernels/sampler_loops.h"

#include "engine/kernels/cpu_loops.h"

#include <ATen/Parallel.h>

namespace blindspot {
namespace {

constexpr int64_t QueriesPerTask = 64;
constexpr int64_t WidestBlock = 32;

template <class T, size_t Rank> struct Strided {
    T *data = nullptr;
    std::array<int64_t, Rank> sizes{};
    std::array<int64_t, Rank> strides{};

    explicit Strided(const at::Tensor &tensor) {
        if (!tensor.defined())
            return;
        data = tensor.data_ptr<T>();
        std::ranges::copy(tensor.sizes(), sizes.begin());
        std::ranges::copy(tensor.strides(), strides.begin());
    }
};

/// One of the four pixels around a point.
template <class T> struct Corner {
    int64_t offset; ///< Of its first channel in the image.
    T share;        ///< Its part of the sample,
    T shareByX;     ///< and how that changes with the point's place, in pixels.
    T shareByY;
};

template <class T> struct Points {
    Strided<T, 4> image;
    Strided<T, 4> grid;
    Strided<T, 3> weights;
    T halfWidth;
    T halfHeight;
    T shift;

    Points(const SamplerInputs &inputs, const at::Tensor &addressed)
        : image(addressed), grid(inputs.grid), weights(inputs.weights),
          halfWidth(static_cast<T>(addressed.size(3) - (inputs.alignCorners ? 1 : 0)) / 2),
          halfHeight(static_cast<T>(addressed.size(2) - (inputs.alignCorners ? 1 : 0)) / 2),
          shift(inputs.alignCorners ? 0 : T{0.5}) {}

    int64_t channels() const { return image.sizes[1]; }
    int64_t queries() const { return grid.sizes[1]; }
    int64_t count() const { return grid.sizes[2]; }

    T weight(int64_t n, int64_t query, int64_t point) const {
        return weights.data == nullptr
                   ? 1
                   : weights.data[n * weights.strides[0] + query * weights.strides[1] + point * weights.strides[2]];
    }

    /// Visits the corners that lie inside the image. A place that is not finite spoils its sample, as in ATen.
    template <class Visit> void forEachCorner(int64_t n, int64_t query, int64_t point, const Visit &visit) const {
        const T *place = grid.data + n * grid.strides[0] + query * grid.strides[1] + point * grid.strides[2];
        const T x = (place[0] + 1) * halfWidth - shift;
        const T y = (place[grid.strides[3]] + 1) * halfHeight - shift;
        const int64_t height = image.sizes[2];
        const int64_t width = image.sizes[3];
        if (const bool isNear = x >= -1 && x < static_cast<T>(width) && y >= -1 && y < static_cast<T>(height);
            !isNear) {
            if (!std::isfinite(x) || !std::isfinite(y))
                visit(Corner<T>{n * image.strides[0], NAN, NAN, NAN});
            return;
        }
        const T right = x - std::floor(x);
        const T down = y - std::floor(y);
        const auto column = static_cast<int64_t>(std::floor(x));
        const auto row = static_cast<int64_t>(std::floor(y));
        const int64_t topLeft = n * image.strides[0] + row * image.strides[2] + column * image.strides[3];
        if (row >= 0 && column >= 0)
            visit(Corner<T>{topLeft, (1 - right) * (1 - down), down - 1, right - 1});
        if (row >= 0 && column + 1 < width)
            visit(Corner<T>{topLeft + image.strides[3], right * (1 - down), 1 - down, -right});
        if (row + 1 < height && column >= 0)
            visit(Corner<T>{topLeft + image.strides[2], (1 - right) * down, -down, 1 - right});
        if (row + 1 < height && column + 1 < width)
            visit(Corner<T>{topLeft + image.strides[2] + image.strides[3], right * down, down, right});
    }
};

/// Covers the channels with blocks whose width is known when compiling, so that their sums stay in registers.
template <int64_t Width = WidestBlock, class Action>
void forEachBlock(int64_t channel, int64_t end, const Action &action) {
    for (; channel + Width <= end; channel += Width)
        action(channel, std::integral_constant<size_t, Width>());
    if constexpr (Width > 1)
        forEachBlock<(Width > 4 ? Width / 2 : 1)>(channel, end, action);
}

/// Rows count through all images' queries.
template <class T> BLINDSPOT_FOR_EACH_ISA void sumRows(const Points<T> points, int64_t begin, int64_t end, T *output) {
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
BLINDSPOT_FOR_EACH_ISA void scatterChannels(const Points<T> points, int64_t n, int64_t begin, int64_t end,
                                            const T *gradients) {
    forEachBlock(begin, end, [&](int64_t channel, auto width) {
        for (int64_t query = 0; query < points.queries(); ++query) {
            std::array<T, width> gradient{};
            std::copy_n(gradients + (n * points.queries() + query) * points.channels() + channel, width(),
                        gradient.begin());
            for (int64_t point = 0; point < points.count(); ++point) {
                const T weight = points.weight(n, query, point);
                points.forEachCorner(n, query, point, [&](const Corner<T> &corner) {
                    if (std::isnan(corner.share)) // ATen gives the image nothing for a place that is not finite.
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

/// Adds the halves together until one number is left, which the compiler can do in vectors without reordering.
template <class T, size_t Width> T total(const std::array<T, Width> &lanes) {
    if constexpr (Width == 1) {
        return lanes[0];
    } else {
        std::array<T, Width / 2> halves{};
#pragma omp simd
        for (size_t lane = 0; lane < Width / 2; ++lane)
            halves[lane] = lanes[lane] + lanes[lane + Width / 2];
        return total(halves);
    }
}

template <class T>
BLINDSPOT_FOR_EACH_ISA void differentiateRows(const Points<T> points, int64_t begin, int64_t end, const T *gradients,
                                              T *byPlace, T *byWeight) {
    for (int64_t row = begin; row < end; ++row) {
        const int64_t n = row / points.queries();
        const int64_t query = row % points.queries();
        for (int64_t point = 0; point < points.count(); ++point) {
            T sample = 0;
            T byX = 0;
            T byY = 0;
            points.forEachCorner(n, query, point, [&](const Corner<T> &corner) {
                forEachBlock(0, points.channels(), [&](int64_t channel, auto width) {
                    const T *pixel = points.image.data + corner.offset + channel;
                    const T *gradient = gradients + row * points.channels() + channel;
                    std::array<T, width> products{};
#pragma omp simd
                    for (size_t lane = 0; lane < width; ++lane)
                        products[lane] = pixel[lane] * gradient[lane];
                    const T dot = total(products);
                    sample += corner.share * dot;
                    byX += corner.shareByX * dot;
                    byY += corner.shareByY * dot;
                });
            });
            const int64_t index = row * points.count() + point;
            const T weight = points.weight(n, query, point);
            byPlace[2 * index] = weight * byX * points.halfWidth;
            byPlace[2 * index + 1] = weight * byY * points.halfHeight;
            byWeight[index] = sample;
        }
    }
}

} // namespace

at::Tensor fusedSampleSum(const SamplerInputs &inputs) {
    const at::Tensor output = inputs.image.new_empty({inputs.grid.size(0), inputs.grid.size(1), inputs.image.size(1)});
    withFloatOrDouble(output.scalar_type(), [&]<class T>(T) {
        const Points<T> points(inputs, inputs.image);
        at::parallel_for(0, output.size(0) * output.size(1), QueriesPerTask,
                         [&](int64_t begin, int64_t end) { sumRows(points, begin, end, output.data_ptr<T>()); });
    });
    return output;
}

void addImageGradient(const SamplerInputs &inputs, const at::Tensor &outputGradient, const at::Tensor &sum) {
    const int64_t blocks = (sum.size(1) + WidestBlock - 1) / WidestBlock;
    withFloatOrDouble(sum.scalar_type(), [&]<class T>(T) {
        const Points<T> points(inputs, sum);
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
        const Points<T> points(inputs, inputs.image);
        at::parallel_for(0, byPlace.size(0) * byPlace.size(1), QueriesPerTask, [&](int64_t begin, int64_t end) {
            differentiateRows(points, begin, end, outputGradient.const_data_ptr<T>(), byPlace.data_ptr<T>(),
                              byWeight.data_ptr<T>());
        });
    });
    return {byPlace, byWeight};
}

} // namespace blindspot
