#pragma once

#include "engine/kernels/both_sides.h"

#include <cstdint>
#include <type_traits>

// ReLU's masks. Bit b of a block's word w stands for its element b * Lanes + w, so that packing is plain vector
// arithmetic on the CPU, and neighbouring threads of a GPU read neighbouring elements.
namespace blindspot::relu {

constexpr int64_t Lanes = 16;
constexpr uint32_t Rows = 32;
constexpr int64_t BlockElements = Lanes * Rows;

/// An unsigned integer as wide as T. Zero is all zero bits in every floating type.
template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 2, uint16_t, std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>;

constexpr int64_t blockCount(int64_t elements) { return (elements + BlockElements - 1) / BlockElements; }

/// Not-a-number passes, as it does in ATen.
template <class T> BLINDSPOT_BOTH_SIDES bool passes(T value) { return !(value <= 0.0F); }

/// All ones or all zeros. The compiler would turn a choice into a branch, and leave the loop scalar.
template <class Bits> BLINDSPOT_BOTH_SIDES Bits spread(uint32_t bit) {
    return static_cast<Bits>(Bits{0} - static_cast<Bits>(bit));
}

template <class Bits> BLINDSPOT_BOTH_SIDES Bits masked(Bits gradient, uint32_t word, uint32_t row) {
    return static_cast<Bits>(gradient & spread<Bits>((word >> row) & 1U));
}

} // namespace blindspot::relu
