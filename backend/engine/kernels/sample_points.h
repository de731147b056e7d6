#pragma once

#include "engine/kernels/both_sides.h"

#include <array>
#include <cmath>
#include <cstdint>

namespace blindspot {

template <class T, size_t Rank> struct Strided {
    T *data = nullptr;
    std::array<int64_t, Rank> sizes{};
    std::array<int64_t, Rank> strides{};
};

/// One of the four pixels around a point.
template <class T> struct Corner {
    int64_t offset; ///< Of its first channel in the image.
    T share;        ///< Its part of the sample,
    T shareByX;     ///< and how that changes with the point's place, in pixels.
    T shareByY;

    /// ATen gives the image no gradient for a place that is not finite.
    BLINDSPOT_BOTH_SIDES bool reachesImage() const { return !std::isnan(share); }
};

/// Where the samples of an image lie, and what they weigh.
template <class T> struct SamplePoints {
    Strided<T, 4> image;
    Strided<T, 4> grid;
    Strided<T, 3> weights; ///< Without data, all are 1.
    T halfWidth;
    T halfHeight;
    T shift;

    BLINDSPOT_BOTH_SIDES int64_t rows() const { return grid.sizes[0] * grid.sizes[1]; }
    BLINDSPOT_BOTH_SIDES int64_t channels() const { return image.sizes[1]; }
    BLINDSPOT_BOTH_SIDES int64_t queries() const { return grid.sizes[1]; }
    BLINDSPOT_BOTH_SIDES int64_t count() const { return grid.sizes[2]; }

    BLINDSPOT_BOTH_SIDES T weight(int64_t n, int64_t query, int64_t point) const {
        return weights.data == nullptr
                   ? 1
                   : weights.data[n * weights.strides[0] + query * weights.strides[1] + point * weights.strides[2]];
    }

    /// Visits the corners that lie inside the image. A place that is not finite spoils its sample, as in ATen.
    template <class Visit>
    BLINDSPOT_BOTH_SIDES void forEachCorner(int64_t n, int64_t query, int64_t point, const Visit &visit) const {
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

    /// Writes the gradients of one point's place and weight. `dotWithGradient` is given a pixel's first channel.
    template <class Dot>
    BLINDSPOT_BOTH_SIDES void differentiate(int64_t n, int64_t query, int64_t point, const Dot &dotWithGradient,
                                            T *byPlace, T *byWeight) const {
        T sample = 0;
        T byX = 0;
        T byY = 0;
        forEachCorner(n, query, point, [&](const Corner<T> &corner) {
            const T dot = dotWithGradient(image.data + corner.offset);
            sample += corner.share * dot;
            byX += corner.shareByX * dot;
            byY += corner.shareByY * dot;
        });
        const int64_t index = (n * queries() + query) * count() + point;
        const T factor = weight(n, query, point);
        byPlace[2 * index] = factor * byX * halfWidth;
        byPlace[2 * index + 1] = factor * byY * halfHeight;
        byWeight[index] = sample;
    }
};

} // namespace blindspot
