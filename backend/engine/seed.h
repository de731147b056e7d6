#pragma once

#include <cstdint>

namespace blindspot {

/// An unrelated seed for each `stream`. LibTorch's CPU generator reads only the low 32 bits, so all are mixed into
/// them, by the SplitMix64 finaliser.
constexpr uint64_t deriveSeed(uint64_t seed, uint64_t stream) {
    uint64_t mixed = seed + (stream + 1) * 0x9E3779B97F4A7C15U;
    mixed = (mixed ^ (mixed >> 30U)) * 0xBF58476D1CE4E5B9U;
    mixed = (mixed ^ (mixed >> 27U)) * 0x94D049BB133111EBU;
    return mixed ^ (mixed >> 31U);
}

} // namespace blindspot
