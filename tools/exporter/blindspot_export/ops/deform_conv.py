"""DCNv2 as one grid_sample and one ordinary convolution."""

from __future__ import annotations

from typing import Any, Sequence, Union

import torch
from torch import Tensor, nn
from torch.nn import functional

Pair = Union[int, Sequence[int]]


def pair(value: Pair) -> tuple[int, int]:
    return (value, value) if isinstance(value, int) else (value[0], value[1])


def tap_centres(size: int, kernel: int, stride: int, padding: int, dilation: int, like: Tensor) -> Tensor:
    """Along one axis, where each tap of each output reads before its offset: [outputs, taps], from -1 to 1."""
    outputs = (size + 2 * padding - dilation * (kernel - 1) - 1) // stride + 1
    starts = torch.arange(outputs, device=like.device) * stride - padding
    pixels = starts[:, None] + torch.arange(kernel, device=like.device) * dilation
    return (2 * pixels + 1 - size).to(like.dtype) / size


def modulated_deform_conv2d(
    input: Tensor,
    offset: Tensor,
    mask: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Pair = 1,
    padding: Pair = 0,
    dilation: Pair = 1,
    groups: int = 1,
    deform_groups: int = 1,
) -> Tensor:
    """`offset` holds (dy, dx) in pixels, and `mask` a factor, for each deformable group and tap, on axis 1.

    The taps of each output are sampled as one tile of a larger image, which a convolution then strides over. Blindspot
    fuses the sampling with the mask, keeps no samples, and folds a following batch norm into the untouched weight.
    """
    channels, height, width = (int(size) for size in input.shape[1:])
    kernel = int(weight.shape[2]), int(weight.shape[3])
    axes = zip((height, width), kernel, pair(stride), pair(padding), pair(dilation))
    ys, xs = (tap_centres(*axis, like=offset) for axis in axes)
    rows, columns = int(ys.shape[0]), int(xs.shape[0])
    taps = deform_groups * kernel[0] * kernel[1]
    for name, tensor, planes in (("offset", offset, 2 * taps), ("mask", mask, taps)):
        if [int(size) for size in tensor.shape[1:]] != [planes, rows, columns]:
            raise ValueError(f"{name} is {list(tensor.shape)}, where [N, {planes}, {rows}, {columns}] is needed")

    def tiled(per_tap: Tensor, numbers: int) -> Tensor:
        tiles = per_tap.reshape(-1, *kernel, numbers, rows, columns).permute(0, 4, 1, 5, 2, 3)
        return tiles.reshape(-1, rows * kernel[0], columns * kernel[1], numbers)

    centres = torch.stack(torch.broadcast_tensors(xs.reshape(1, -1), ys.reshape(-1, 1)), -1)
    grid = torch.addcmul(centres, tiled(offset, 2).flip(-1), offset.new_tensor([2 / width, 2 / height]))
    grouped = input.reshape(-1, channels // deform_groups, height, width)
    samples = functional.grid_sample(grouped, grid, align_corners=False) * tiled(mask, 1).permute(0, 3, 1, 2)
    samples = samples.reshape(-1, channels, rows * kernel[0], columns * kernel[1])
    return functional.conv2d(samples, weight, bias, stride=kernel, groups=groups)


class ModulatedDeformConv2d(nn.Module):
    """DCNv2 whose caller supplies the offsets and the mask."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Pair,
        stride: Pair = 1,
        padding: Pair = 0,
        dilation: Pair = 1,
        groups: int = 1,
        deform_groups: int = 1,
        bias: bool = True,
    ) -> None:
        super().__init__()
        if in_channels % deform_groups:
            raise ValueError(f"{in_channels} channels cannot be shared among {deform_groups} deformable groups")
        self.in_channels, self.out_channels = in_channels, out_channels
        self.kernel_size, self.stride, self.padding, self.dilation = map(pair, (kernel_size, stride, padding, dilation))
        self.groups, self.deform_groups = groups, deform_groups
        plain = nn.Conv2d(in_channels, out_channels, self.kernel_size, groups=groups, bias=bias)
        self.weight, self.bias = plain.weight, plain.bias

    def convolve(self, x: Tensor, offset: Tensor, mask: Tensor) -> Tensor:
        geometry = self.stride, self.padding, self.dilation, self.groups, self.deform_groups
        return modulated_deform_conv2d(x, offset, mask, self.weight, self.bias, *geometry)

    def forward(self, x: Tensor, offset: Tensor, mask: Tensor) -> Tensor:
        return self.convolve(x, offset, mask)


class ModulatedDeformConv2dPack(ModulatedDeformConv2d):
    """What mmcv's configs call DCNv2: it predicts its own offsets and mask, at first zeros and halves."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.taps = self.deform_groups * self.kernel_size[0] * self.kernel_size[1]
        self.conv_offset = nn.Conv2d(
            self.in_channels, 3 * self.taps, self.kernel_size, self.stride, self.padding, self.dilation
        )
        for parameter in self.conv_offset.parameters():
            nn.init.zeros_(parameter)

    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        predicted = self.conv_offset(x)
        return self.convolve(x, predicted[:, : 2 * self.taps], predicted[:, 2 * self.taps :].sigmoid())
