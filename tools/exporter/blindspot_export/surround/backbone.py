"""Images to feature pyramids: a ResNet and an FPN."""

from __future__ import annotations

from collections import OrderedDict
from typing import Sequence

from torch import Tensor, nn
from torch.nn import functional

from ..ops import ModulatedDeformConv2dPack

EXPANSION = 4


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, is_deformable: bool, is_caffe: bool) -> None:
        super().__init__()
        outputs = EXPANSION * width
        first_stride, second_stride = (stride, 1) if is_caffe else (1, stride)
        self.conv1 = nn.Conv2d(inputs, width, 1, first_stride, bias=False)
        self.bn1 = nn.BatchNorm2d(width)
        convolution = ModulatedDeformConv2dPack if is_deformable else nn.Conv2d
        self.conv2 = convolution(width, width, 3, second_stride, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(width)
        self.conv3 = nn.Conv2d(width, outputs, 1, bias=False)
        self.bn3 = nn.BatchNorm2d(outputs)
        shortcut = (
            [nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)] if inputs != outputs else []
        )
        self.downsample = nn.Sequential(*shortcut)

    def forward(self, x: Tensor) -> Tensor:
        branch = functional.relu(self.bn1(self.conv1(x)))
        branch = functional.relu(self.bn2(self.conv2(branch)))
        return functional.relu(self.bn3(self.conv3(branch)) + self.downsample(x))


class ResNet(nn.Module):
    """FCOS3D's strides in its blocks' first convolutions, as Caffe's does, and has DCNv2 in its last two stages.

    Otherwise it is torchvision's.
    """

    def __init__(self, blocks: Sequence[int], stem_width: int, is_fcos3d: bool = True) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, stem_width, 7, stride=2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(stem_width)

        def stage(index: int) -> nn.Sequential:
            width, style = stem_width << index, (is_fcos3d and index >= 2, is_fcos3d)
            first = Bottleneck(2 * width if index else width, width, 2 if index else 1, *style)
            rest = (Bottleneck(EXPANSION * width, width, 1, *style) for _ in range(blocks[index] - 1))
            return nn.Sequential(first, *rest)

        self.layer1, self.layer2, self.layer3, self.layer4 = map(stage, range(4))

    def forward(self, images: Tensor) -> list[Tensor]:
        stem = functional.max_pool2d(functional.relu(self.bn1(self.conv1(images))), 3, stride=2, padding=1)
        fine = self.layer2(self.layer1(stem))
        middle = self.layer3(fine)
        return [fine, middle, self.layer4(middle)]


def named_conv(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Module:
    """The checkpoints hold each of the FPN's convolutions one level down, as "conv"."""
    return nn.Sequential(OrderedDict(conv=nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2)))


class FeaturePyramid(nn.Module):
    """Up to three levels come from the last stages, and a fourth from the third."""

    def __init__(self, stem_width: int, width: int, levels: int) -> None:
        super().__init__()
        stages = [EXPANSION * stem_width << index for index in (1, 2, 3)][-levels:]
        self.lateral_convs = nn.ModuleList(named_conv(channels, width, 1) for channels in stages)
        self.fpn_convs = nn.ModuleList(named_conv(width, width, 3, stride) for stride in (1, 1, 1, 2)[:levels])

    def forward(self, stages: Sequence[Tensor]) -> list[Tensor]:
        merged = [conv(stage) for conv, stage in zip(self.lateral_convs, stages[-len(self.lateral_convs) :])]
        for level in reversed(range(len(merged) - 1)):
            size = [int(side) for side in merged[level].shape[2:]]
            merged[level] = merged[level] + functional.interpolate(merged[level + 1], size=size, mode="nearest")
        levels = [conv(features) for conv, features in zip(self.fpn_convs, merged)]
        return [*levels, self.fpn_convs[-1](levels[-1])] if len(self.fpn_convs) > len(levels) else levels
