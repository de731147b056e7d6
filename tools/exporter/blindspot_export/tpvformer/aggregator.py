"""The three planes to logits, for voxels and for points."""

from __future__ import annotations

from typing import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from .config import Config
from .geometry import PLANES, X

SLABS = 8


class Aggregator(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        width = config.width
        self.decoder = nn.Sequential(nn.Linear(width, 2 * width), nn.Softplus(), nn.Linear(2 * width, width))
        self.classifier = nn.Linear(width, config.classes)

    def voxel_logits(self, planes: Sequence[Tensor]) -> Tensor:
        """[1, classes, x, y, z]. The decoder is rearranged so that only its Softplus is as large as the volume.

        Its first layer is linear, so it is applied to the planes before they are summed. Its last layer and the
        classifier have nothing between them, so they are applied as one.
        """
        first, activation, last = self.decoder
        assert isinstance(first, nn.Linear) and isinstance(last, nn.Linear)
        hw, zh, wz = (
            functional.linear(plane, first.weight, bias) for plane, bias in zip(planes, (None, None, first.bias))
        )
        xy, yz, xz = hw.transpose(0, 1).unsqueeze(2), zh.transpose(0, 1).contiguous(), wz.unsqueeze(1)
        weight, bias = self.classifier.weight @ last.weight, self.classifier(last.bias)
        step = -(-self.config.cells[X] // SLABS)
        slabs = [
            functional.linear(activation(xz[start : start + step] + yz + xy[start : start + step]), weight, bias)
            for start in range(0, self.config.cells[X], step)
        ]
        return torch.cat(slabs).permute(3, 0, 1, 2).unsqueeze(0)

    def point_logits(self, planes: Sequence[Tensor], indices: Tensor) -> Tensor:
        """[1, classes, points, 1, 1], for voxel indices [1, points, 3]. As trained, reads fall on a cell's corner."""
        places = (indices / indices.new_tensor(self.config.cells) * 2 - 1).unsqueeze(1)
        hw, zh, wz = (
            functional.grid_sample(
                cells.permute(2, 0, 1).unsqueeze(0),
                torch.stack([places[..., plane.columns], places[..., plane.rows]], dim=-1),
                align_corners=False,
            )
            for cells, plane in zip(planes, PLANES)
        )
        logits: Tensor = self.classifier(self.decoder((hw + zh + wz).squeeze(2).transpose(1, 2)))
        return logits.transpose(1, 2).unsqueeze(-1).unsqueeze(-1)

    def forward(self, planes: Sequence[Tensor], indices: Tensor | None) -> Tensor | tuple[Tensor, Tensor]:
        planes = [cells.reshape(*plane.shape(self.config), -1) for cells, plane in zip(planes, PLANES)]
        voxels = self.voxel_logits(planes)
        return voxels if indices is None else (voxels, self.point_logits(planes, indices))
