#pragma once

#include <cmath>
#include <optional>
#include <random>
#include <utility>

namespace blindspot {

/// Draws the uniform and normal numbers that NumPy does after numpy.random.seed(seed). The standard library's
/// distributions differ between releases, and no other program could repeat them.
class NumpyRandom {
public:
    explicit NumpyRandom(uint32_t seed) : bits_(seed) {}

    double uniform(double low = 0, double high = 1) {
        const auto upper = static_cast<double>(bits_() >> 5U);
        const auto lower = static_cast<double>(bits_() >> 6U);
        return low + (high - low) * ((upper * 0x1p26 + lower) * 0x1p-53);
    }

    /// By the polar method, which makes two at a time.
    double normal(double mean, double deviation) {
        if (const std::optional<double> spare = std::exchange(spare_, {}))
            return mean + deviation * *spare;
        while (true) {
            const double x = uniform(-1, 1);
            const double y = uniform(-1, 1);
            if (const double square = x * x + y * y; square < 1 && square > 0) {
                const double scale = std::sqrt(-2 * std::log(square) / square);
                spare_ = scale * x;
                return mean + deviation * scale * y;
            }
        }
    }

private:
    std::mt19937 bits_;
    std::optional<double> spare_;
};

} // namespace blindspot
