#pragma once

#include "engine/kernels/relu_bits.h"

#include <array>

// A thread has one word of the mask, and its 32 elements. It reads them all before it writes any, because the output
// may be the input, and the loads would otherwise wait for each other.
namespace blindspot::threads {

BLINDSPOT_BOTH_SIDES inline int64_t elementOf(int64_t word, uint32_t row) {
    return word / relu::Lanes * relu::BlockElements + row * relu::Lanes + word % relu::Lanes;
}

template <class T> struct Relu {
    const T *input;
    const T *addend; ///< May be null.
    T *output;
    uint32_t *words;
    int64_t elements;

    int64_t threadCount() const { return relu::blockCount(elements) * relu::Lanes; }

    BLINDSPOT_BOTH_SIDES void operator()(int64_t word) const {
        std::array<T, relu::Rows> values{};
        for (uint32_t row = 0; row < relu::Rows; ++row) {
            if (const int64_t at = elementOf(word, row); at < elements)
                values[row] = addend != nullptr ? static_cast<T>(input[at] + addend[at]) : input[at];
        }
        uint32_t bits = 0;
        for (uint32_t row = 0; row < relu::Rows; ++row) {
            const bool passes = relu::passes(values[row]);
            bits |= static_cast<uint32_t>(passes) << row;
            if (const int64_t at = elementOf(word, row); at < elements)
                output[at] = passes ? values[row] : static_cast<T>(0.0F);
        }
        words[word] = bits;
    }
};

template <class Bits> struct ApplyMask {
    const Bits *input;
    Bits *output;
    const uint32_t *words;
    int64_t elements;

    int64_t threadCount() const { return relu::blockCount(elements) * relu::Lanes; }

    BLINDSPOT_BOTH_SIDES void operator()(int64_t word) const {
        std::array<Bits, relu::Rows> values{};
        for (uint32_t row = 0; row < relu::Rows; ++row) {
            if (const int64_t at = elementOf(word, row); at < elements)
                values[row] = input[at];
        }
        const uint32_t bits = words[word];
        for (uint32_t row = 0; row < relu::Rows; ++row) {
            if (const int64_t at = elementOf(word, row); at < elements)
                output[at] = relu::masked(values[row], bits, row);
        }
    }
};

} // namespace blindspot::threads
