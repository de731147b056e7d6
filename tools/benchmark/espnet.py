"""ESPNet (Mehta et al., 2018) with its Cityscapes weights, for RGB images from 0 to 1."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

MEAN_BGR = 72.3923111, 82.90893555, 73.15840149
DEVIATION_BGR = 45.3192215, 46.15289307, 44.91483307


class EspNet(nn.Module):
    """The weights give every shape, so each layer is a function of their names."""

    def __init__(self, weights: Path) -> None:
        super().__init__()
        self.weights = {name: torch.from_numpy(array) for name, array in np.load(weights).items()}
        self.mean, self.deviation = (torch.tensor(of).view(3, 1, 1) for of in (MEAN_BGR, DEVIATION_BGR))

    def conv(self, name: str, x: Tensor, stride: int = 1, dilation: int = 1) -> Tensor:
        kernel = self.weights[f"{name}.conv.weight"]
        return functional.conv2d(x, kernel, None, stride, kernel.shape[-1] // 2 * dilation, dilation)

    def norm(self, name: str, x: Tensor) -> Tensor:
        parts = [self.weights[f"{name}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")]
        return functional.batch_norm(x, parts[0], parts[1], parts[2], parts[3], eps=1e-3)

    def act(self, name: str, *maps: Tensor) -> Tensor:
        return functional.prelu(self.norm(f"{name}.bn", torch.cat(maps, 1)), self.weights[f"{name}.act.weight"])

    def up(self, name: str, x: Tensor) -> Tensor:
        return functional.conv_transpose2d(x, self.weights[f"{name}.weight"], stride=2)

    def pyramid(self, name: str, x: Tensor, stride: int = 1) -> Tensor:
        reduced = self.conv(f"{name}.c1", x, stride)
        branches = [self.conv(f"{name}.d{dilation}", reduced, dilation=dilation) for dilation in (1, 2, 4, 8, 16)]
        for place in range(2, len(branches)):
            branches[place] = branches[place] + branches[place - 1]
        return torch.cat(branches, 1)

    def level(self, name: str, x: Tensor, blocks: int) -> tuple[Tensor, Tensor]:
        first = last = self.act(f"{name}_0", self.pyramid(f"{name}_0", x, 2))
        for block in range(blocks):
            last = self.act(f"{name}.{block}.bn", last + self.pyramid(f"{name}.{block}", last))
        return first, last

    def forward(self, images: Tensor) -> Tensor:
        x = (images.flip(1) * 255 - self.mean) / self.deviation / 255
        half = functional.avg_pool2d(x, 3, 2, 1)
        fine = self.act("encoder.level1", self.conv("encoder.level1", x, 2))
        first, last = self.level("encoder.level2", self.act("encoder.b1", fine, half), 2)
        middle = self.act("encoder.b2", last, first, functional.avg_pool2d(half, 3, 2, 1))
        coarse = self.conv("encoder.classifier", self.act("encoder.b3", *self.level("encoder.level3", middle, 8)))
        x = self.act("combine_l2_l3.0", self.conv("level3_C", middle), self.up("up_l3.0", self.norm("br", coarse)))
        x = self.act("combine_l2_l3.1.bn", self.pyramid("combine_l2_l3.1", x))
        x = torch.cat([self.act("up_l2.1", self.up("up_l2.0", x)), fine], 1)
        return self.up("classifier", self.act("conv", self.conv("conv", x)))
