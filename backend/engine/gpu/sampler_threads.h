#pragma once

#include "engine/kernels/sample_points.h"

// Rows count through all images' queries. Channels are adjacent in memory, and so are the threads that read them.
namespace blindspot::threads {

/// Channels that are read in one instruction. Every pixel must be aligned for that.
template <class T, size_t Width> struct alignas(sizeof(T) * Width) Pack {
    std::array<T, Width> lanes;

    BLINDSPOT_BOTH_SIDES static Pack at(const T *first) { return *reinterpret_cast<const Pack *>(first); }
};

/// A thread has one pack of one row.
template <class T, size_t Width> struct SumSamples {
    SamplePoints<T> points;
    T *output;

    int64_t threadCount() const { return points.rows() * points.channels() / int64_t{Width}; }

    BLINDSPOT_BOTH_SIDES void operator()(int64_t thread) const {
        const int64_t first = thread * int64_t{Width};
        const int64_t row = first / points.channels();
        const int64_t channel = first % points.channels();
        const int64_t n = row / points.queries();
        const int64_t query = row % points.queries();
        Pack<T, Width> sum{};
        for (int64_t point = 0; point < points.count(); ++point) {
            const T weight = points.weight(n, query, point);
            points.forEachCorner(n, query, point, [&](const Corner<T> &corner) {
                const auto pixel = Pack<T, Width>::at(points.image.data + corner.offset + channel);
                for (size_t lane = 0; lane < Width; ++lane)
                    sum.lanes[lane] += weight * corner.share * pixel.lanes[lane];
            });
        }
        *reinterpret_cast<Pack<T, Width> *>(output + first) = sum;
    }
};

/// Adds into the points' image. A thread has one channel of one row, so the order of the sums is not fixed.
template <class T> struct SpreadGradient {
    SamplePoints<T> points;
    const T *gradients;

    int64_t threadCount() const { return points.rows() * points.channels(); }

    BLINDSPOT_BOTH_SIDES void operator()(int64_t thread) const {
        const int64_t row = thread / points.channels();
        const int64_t n = row / points.queries();
        const int64_t query = row % points.queries();
        T *const channel = points.image.data + thread % points.channels();
        const T gradient = gradients[thread];
        for (int64_t point = 0; point < points.count(); ++point) {
            const T weight = points.weight(n, query, point);
            points.forEachCorner(n, query, point, [&](const Corner<T> &corner) {
                if (!corner.reachesImage())
                    return;
#ifdef __CUDA_ARCH__
                atomicAdd(channel + corner.offset, weight * corner.share * gradient);
#else
                channel[corner.offset] += weight * corner.share * gradient;
#endif
            });
        }
    }
};

/// A thread has one point.
template <class T, size_t Width> struct DifferentiatePoints {
    SamplePoints<T> points;
    const T *gradients;
    T *byPlace;
    T *byWeight;

    int64_t threadCount() const { return points.rows() * points.count(); }

    BLINDSPOT_BOTH_SIDES void operator()(int64_t thread) const {
        const int64_t row = thread / points.count();
        const T *gradient = gradients + row * points.channels();
        const auto dotWithGradient = [&](const T *pixel) {
            T dot = 0;
            for (int64_t channel = 0; channel < points.channels(); channel += int64_t{Width}) {
                const auto values = Pack<T, Width>::at(pixel + channel);
                const auto gradients = Pack<T, Width>::at(gradient + channel);
                for (size_t lane = 0; lane < Width; ++lane)
                    dot += values.lanes[lane] * gradients.lanes[lane];
            }
            return dot;
        };
        points.differentiate(row / points.queries(), row % points.queries(), thread % points.count(), dotWithGradient,
                             byPlace, byWeight);
    }
};

} // namespace blindspot::threads
