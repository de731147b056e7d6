#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace blindspot {

/// Each step of an exponential waits for the one before, so its loops take several vectors at once.
constexpr int InterleavedLanes = 16;

/// std::exp to about one last place, in arithmetic that the compiler can do in vectors. What is below the normal
/// numbers becomes zero. `x` must not be above 88.
inline float boundedExponential(float x) {
    constexpr float Lowest = -87;
    constexpr float Rounder = 0x1.8p23F; // Adding it leaves a whole number in the low bits.
    const float shifted = x * std::numbers::log2e_v<float> + Rounder;
    const float twos = shifted - Rounder;
    const float rest = x - twos * (355.0F / 512) + twos * 2.12194440e-4F; // log 2, in two parts.
    float series = 1.0F / 5040;
    series = series * rest + 1.0F / 720;
    series = series * rest + 1.0F / 120;
    series = series * rest + 1.0F / 24;
    series = series * rest + 1.0F / 6;
    series = series * rest + 0.5F;
    series = series * rest + 1;
    series = series * rest + 1;
    const float power = series * std::bit_cast<float>((std::bit_cast<uint32_t>(shifted) + 127U) << 23U);
    return x < Lowest ? 0 : power;
}

inline float exponential(float x) {
    const float bounded = boundedExponential(x);
    return x > 88 ? INFINITY : bounded;
}

inline double boundedExponential(double x) { return std::exp(x); }
inline double exponential(double x) { return std::exp(x); }

} // namespace blindspot
