#include "graph/torchvision/operators.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/grid_sampler.h>
#include <ATen/ops/stack.h>

namespace blindspot::torchvision {
namespace {

struct TapAxis {
    int64_t pixels;
    int64_t taps;
    int64_t stride;
    int64_t padding;
    int64_t dilation;

    int64_t room() const { return pixels + 2 * padding - dilation * (taps - 1); }
    int64_t outputs() const { return (room() - 1) / stride + 1; }
    int64_t tiled() const { return outputs() * taps; }
    bool isValid() const { return stride > 0 && dilation > 0 && padding >= 0 && room() > 0; }

    /// Where each tap of each output reads before its offset, in pixels: [outputs * taps].
    at::Tensor places(const at::TensorOptions &options) const {
        const at::Tensor starts = at::arange(outputs(), options).mul(stride).sub(padding);
        return starts.unsqueeze(1).add(at::arange(taps, options).mul(dilation)).flatten();
    }
    /// From pixels to grid_sample's scale.
    at::Tensor normalised(const at::Tensor &places) const { return places.mul(2).add(1 - pixels).div(pixels); }
};

} // namespace

// As in the exporter's stand-in, the taps of each output are sampled as one tile of a larger image, which a convolution
// then strides over. The engine fuses the sampling with the mask, and folds a batch norm into the untouched weight.
at::Tensor deformConv2d(const at::Tensor &input, const at::Tensor &weight, const at::Tensor &offset,
                        const at::Tensor &mask, const at::Tensor &bias, int64_t strideY, int64_t strideX,
                        int64_t paddingY, int64_t paddingX, int64_t dilationY, int64_t dilationX, int64_t groups,
                        int64_t offsetGroups, bool usesMask) {
    TORCH_CHECK(input.dim() == 4 && weight.dim() == 4, "input is ", input.sizes(), " and weight ", weight.sizes(),
                ", where each needs four axes");
    const TapAxis y{input.size(2), weight.size(2), strideY, paddingY, dilationY};
    const TapAxis x{input.size(3), weight.size(3), strideX, paddingX, dilationX};
    const int64_t batch = input.size(0);
    const int64_t channels = input.size(1);
    TORCH_CHECK(y.isValid() && x.isValid(), "a weight of ", weight.sizes(), " does not fit an input of ", input.sizes(),
                " with this stride, padding and dilation");
    TORCH_CHECK(offsetGroups > 0 && channels % offsetGroups == 0, channels, " channels cannot be shared among ",
                offsetGroups, " offset groups");
    const int64_t maps = batch * offsetGroups;

    // [maps, numbers, tiled rows, tiled columns], from a tensor that has that many numbers for each tap.
    const auto tiled = [&](const char *name, const at::Tensor &byTap, int64_t numbers) {
        const std::vector<int64_t> needed{batch, offsetGroups * y.taps * x.taps * numbers, y.outputs(), x.outputs()};
        TORCH_CHECK(byTap.sizes() == needed, name, " is ", byTap.sizes(), ", where ", at::IntArrayRef(needed),
                    " is needed");
        return byTap.reshape({maps, y.taps, x.taps, numbers, y.outputs(), x.outputs()})
            .permute({0, 3, 4, 1, 5, 2})
            .reshape({maps, numbers, y.tiled(), x.tiled()});
    };
    const at::Tensor offsets = tiled("offset", offset, 2);
    const at::Tensor grid = at::stack({x.normalised(offsets.select(1, 1).add(x.places(offset.options()))),
                                       y.normalised(offsets.select(1, 0).add(y.places(offset.options()).unsqueeze(1)))},
                                      3);
    at::Tensor samples = at::grid_sampler(input.reshape({maps, channels / offsetGroups, y.pixels, x.pixels}), grid,
                                          /*interpolation_mode=*/0, /*padding_mode=*/0, /*align_corners=*/false);
    if (usesMask)
        samples = samples.mul(tiled("mask", mask, 1));
    return at::conv2d(samples.reshape({batch, channels, y.tiled(), x.tiled()}), weight, bias, {y.taps, x.taps},
                      at::IntArrayRef{0, 0}, {1, 1}, groups);
}

} // namespace blindspot::torchvision
