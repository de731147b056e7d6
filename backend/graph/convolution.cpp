#include "graph/convolution.h"

#include <algorithm>

namespace blindspot {

Shape perAxis(Shape numbers, size_t axes) {
    numbers.resize(axes, numbers.empty() ? 0 : numbers.front());
    return numbers;
}

bool arePositive(const Shape &numbers) {
    return std::ranges::all_of(numbers, [](int64_t number) { return number > 0; });
}

bool isPlainConvolution(const Node &node) {
    return node.is(
        {"conv1d", "conv2d", "conv3d", "convolution", "conv_transpose1d", "conv_transpose2d", "conv_transpose3d"});
}

std::optional<Convolution> Convolution::of(const Graph &graph, const Node &node) {
    if (!isPlainConvolution(node))
        return {};
    const Value &weight = graph[node.tensor("weight")];
    if (weight.rank() < 3 || graph[node.input()].rank() != weight.rank() || !at::isFloatingType(weight.dtype))
        return {};
    const auto axes = static_cast<size_t>(weight.rank() - 2);
    Convolution convolution{
        .stride = perAxis(node.integers("stride"), axes),
        .padding = perAxis(node.integers("padding"), axes),
        .dilation = perAxis(node.integers("dilation"), axes),
        .outputPadding = perAxis(node.integers("output_padding"), axes),
        .groups = node.literal("groups").toInt(),
        .isTransposed = node.name().starts_with("conv_transpose") ||
                        (node.is({"convolution"}) && node.literal("transposed").toBool()),
    };
    if (!arePositive(convolution.stride) || !arePositive(convolution.dilation) || convolution.groups < 1)
        return {};
    if (node.literal("padding").isString() && node.literal("padding").toStringRef() == "same") {
        for (size_t axis = 0; axis < axes; ++axis) {
            const int64_t total = convolution.dilation[axis] * (weight.sizes[axis + 2] - 1);
            if (total % 2 != 0)
                return {};
            convolution.padding[axis] = total / 2;
        }
    }
    return convolution;
}

} // namespace blindspot
