#pragma once

#include "engine/kernels/pixel_arithmetic.h"

#include <array>

// A thread has one cell of a heatmap, and the pixels under it. Images are float32 with the channels last.
namespace blindspot::threads {

struct Cells {
    float *levels;
    int64_t height; ///< These three are in pixels.
    int64_t width;
    int64_t side;

    BLINDSPOT_BOTH_SIDES int64_t columns() const { return (width + side - 1) / side; }
    BLINDSPOT_BOTH_SIDES int64_t count() const { return (height + side - 1) / side * columns(); }

    /// Returns how many there were.
    template <class Visit> BLINDSPOT_BOTH_SIDES int64_t forEachPixel(int64_t cell, const Visit &visit) const {
        const int64_t top = cell / columns() * side;
        const int64_t left = cell % columns() * side;
        const int64_t down = std::min(side, height - top);
        const int64_t across = std::min(side, width - left);
        for (int64_t row = top; row < top + down; ++row) {
            for (int64_t column = left; column < left + across; ++column)
                visit(row * width + column);
        }
        return down * across;
    }
};

struct ScreenGradient {
    Cells cells;
    float *gradient;
    const uint8_t *mask;
    float *totals; ///< For each cell, how many values were not finite; then for each, the sum of its magnitudes.

    int64_t threadCount() const { return cells.count(); }

    BLINDSPOT_BOTH_SIDES void operator()(int64_t cell) const {
        float largest = 0;
        float sum = 0;
        float nonFinite = 0;
        cells.forEachPixel(cell, [&](int64_t place) {
            for (int64_t at = 3 * place; at < 3 * place + 3; ++at) {
                const pixel::Screened kept = pixel::screened(gradient[at], mask[place] != 0);
                gradient[at] = kept.value;
                nonFinite += kept.wasFinite ? 0.0F : 1.0F;
                sum += std::fabs(kept.value);
                largest = std::max(largest, std::fabs(kept.value));
            }
        });
        cells.levels[cell] = largest;
        totals[cell] = nonFinite;
        totals[cells.count() + cell] = sum;
    }
};

struct StepUp {
    Cells cells;
    float *pixels;
    const float *gradient;
    const uint8_t *bytes;
    float stepSize;
    float eps;

    int64_t threadCount() const { return cells.count(); }

    BLINDSPOT_BOTH_SIDES void operator()(int64_t cell) const {
        std::array<float, 3> changes{};
        const int64_t count = cells.forEachPixel(cell, [&](int64_t place) {
            for (size_t channel = 0; channel < 3; ++channel) {
                const int64_t at = 3 * place + static_cast<int64_t>(channel);
                const float clean = pixel::fromLevel(bytes[at]);
                const float value = pixel::stepped(pixels[at], gradient[at], clean, stepSize, eps);
                pixels[at] = value;
                changes[channel] += value - clean;
            }
        });
        cells.levels[cell] = pixel::meanChange(changes[0], changes[1], changes[2], count);
    }
};

} // namespace blindspot::threads
