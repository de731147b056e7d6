#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

/// Attention on the CPU, a block of queries at a time, so that the scores are never all in memory.
namespace blindspot::attention {

/// Tensors are [batch, heads, tokens, channels], with adjacent channels, whose number is a multiple of 8.
struct Inputs {
    at::Tensor query;
    at::Tensor key;
    at::Tensor value;
    std::vector<at::Tensor> biases; ///< Expanded to [batch, heads, queries, keys], with adjacent keys.
    double scale = 1;
    bool zeroesMaskedRows = false; ///< A query that may read no key gives zeros, and otherwise not-a-number.
};

struct Result {
    at::Tensor output;  ///< With the heads side by side in memory, as the layer after it wants them.
    at::Tensor moments; ///< For each query, its highest score and one over the sum of its weights.
    at::Tensor weights; ///< Those of the first queries, not yet divided by their sums.
};

/// How many weights are kept for the backward pass, which works the others out again.
int64_t keptWeights(int64_t heads, int64_t queries, int64_t keys, int64_t valueBytes);

Result attend(const Inputs &inputs, bool goesBack);
/// Those of the query, the key and the value.
std::vector<at::Tensor> pullBack(const Inputs &inputs, const Result &result, const at::Tensor &gradient);

/// The most that either allocates besides its results.
int64_t scratchElements(int64_t keys, int64_t channels);

} // namespace blindspot::attention
