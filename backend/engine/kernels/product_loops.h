#pragma once

#include <ATen/core/Tensor.h>

#include <span>

/// Matrix products on the CPU, in float or double. An element's bits depend on its own row and column alone.
namespace blindspot::product {

template <class T> constexpr int64_t Lanes = 32 / sizeof(T);
template <class T> constexpr int64_t LineElements = 64 / sizeof(T); ///< Of a line of the cache.
/// The right factor is read in panels of this many columns.
template <class T> constexpr int64_t PanelWidth = 3 * Lanes<T>;

/// Whether our products beat oneDNN's. They are made for AVX2, so with wider vectors they do not.
/// oneDNN has no doubles.
bool areFastest(at::ScalarType type);

template <class T> struct Factor {
    const T *data = nullptr;
    int64_t step = 0;      ///< From a row to the next on the left, and from a panel to the next on the right.
    int64_t depthStep = 1; ///< From one term of a sum to the next.
};

/// Cache lines that will be read soon. The processor drops most of a burst of fetches, so each tile makes a few.
using LinesAhead = std::span<const void *const>;

/// `result = start + left @ right`. The right factor's columns are adjacent, and can be read in whole vectors.
template <class T> struct Operands {
    int64_t rows = 0;
    int64_t columns = 0;
    int64_t depth = 0;
    Factor<T> left;
    Factor<T> right;
    T *result = nullptr;
    int64_t resultStep = 0;
    const T *start = nullptr; ///< Null for zeros. It may be `result`.
    int64_t startStep = 0;
    /// For each row, its place in `left`, and in `result` and `start`. Both are null if the rows lie in order.
    const int64_t *leftRows = nullptr;
    const int64_t *resultRows = nullptr;
    LinesAhead *ahead = nullptr; ///< Those that are fetched are taken off it.
};

/// On the calling thread.
void multiply(const Operands<float> &operands);
void multiply(const Operands<double> &operands);

/// From [outputs, inputs, 1, 1] to [panels, inputs, PanelWidth], and back.
at::Tensor pack(const at::Tensor &weight);
at::Tensor unpack(const at::Tensor &packed, int64_t outputs);

/// The pixels of an input that are read, and those of the result that they give. None stands for all, in order.
struct Picks {
    std::span<const int64_t> inputs;
    std::span<const int64_t> results;
};

/// A 1x1 convolution into the channels-last `result`. It starts from `start`, which is a bias, `result` itself, or
/// undefined.
void convolve(const at::Tensor &input, const at::Tensor &packed, const at::Tensor &start, const at::Tensor &result,
              Picks picks = {});

} // namespace blindspot::product
