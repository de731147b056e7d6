#pragma once

#include "graph/graph.h"

#include <optional>

namespace blindspot {

/// A convolution's settings with one entry for each spatial axis, whichever operator it was exported as.
struct Convolution {
    Shape stride;
    Shape padding;
    Shape dilation;
    Shape outputPadding;
    int64_t groups = 1;
    bool isTransposed = false;

    bool operator==(const Convolution &) const = default;

    /// Nothing unless `node` is a batched convolution with the same padding on both sides.
    static std::optional<Convolution> of(const Graph &graph, const Node &node);
};

bool isPlainConvolution(const Node &node);

/// An argument such as a stride, which may give one number for all `axes`.
Shape perAxis(Shape numbers, size_t axes);

/// Our kernels divide by strides. Those of a damaged graph are left to ATen, which names the fault.
bool arePositive(const Shape &numbers);

} // namespace blindspot
