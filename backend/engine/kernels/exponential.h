#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace blindspot {

/// std::exp2 to about one last place, in arithmetic that the compiler can do in vectors. What is below the normal
/// numbers becomes zero. `x` must not be above 127.
inline float powerOfTwo(float x) {
    constexpr float Rounder = 0x1.8p23F + 127; // Adding it leaves the biased exponent in the low bits.
    const float shifted = x + Rounder;
    const float rest = x - (shifted - Rounder);
    float series = 1.54531629e-4F; // Interpolates at Chebyshev's points, to within 6e-9.
    series = series * rest + 1.33908634e-3F;
    series = series * rest + 9.61808256e-3F;
    series = series * rest + 5.55035711e-2F;
    series = series * rest + 0.240226508F;
    series = series * rest + std::numbers::ln2_v<float>;
    series = series * rest + 1;
    const float power = series * std::bit_cast<float>(std::bit_cast<uint32_t>(shifted) << 23U);
    return x < -125 ? 0 : power;
}

inline double powerOfTwo(double x) { return std::exp2(x); }

} // namespace blindspot
