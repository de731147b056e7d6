"""How the planes attend to themselves, and the position code of the hybrid way."""

from __future__ import annotations

from typing import Sequence

import torch
from torch import Tensor, nn

from ..surround.sampling import by_head, read_maps
from .config import Config
from .geometry import PLANES, X, Y, Z

TOP_SETS, TOP_POINTS = 2, 4


def linear_per_plane(inputs: int, outputs: Sequence[int]) -> nn.ModuleList:
    return nn.ModuleList(nn.Linear(inputs, each) for each in outputs)


class TopAttention(nn.Module):
    """The occupancy model's: the top plane reads itself at two sets of points, and averages them."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        samples = config.heads * TOP_SETS * TOP_POINTS
        self.sampling_offsets = nn.Linear(2 * config.width, 2 * samples)
        self.attention_weights = nn.Linear(2 * config.width, samples)
        self.value_proj = nn.Linear(config.width, config.width)
        self.output_proj = nn.Linear(config.width, config.width)

    def forward(
        self, planes: Sequence[Tensor], positions: Sequence[Tensor], references: Sequence[Tensor]
    ) -> list[Tensor]:
        top, heads = planes[0], self.config.heads
        asking = torch.cat([top, top + positions[0]], dim=-1)
        weights = self.attention_weights(asking).reshape(-1, heads, TOP_SETS, TOP_POINTS).softmax(-1) / TOP_SETS
        values = by_head(self.value_proj(top), *PLANES[0].shape(self.config), heads)
        (read,) = read_maps([values], references[0], self.sampling_offsets(asking), weights.flatten(2).unsqueeze(2))
        return [top + self.output_proj(read.flatten(1)), *planes[1:]]


class HybridPositions(nn.Module):
    """The lidarseg model's code: vectors for y, x and z side by side, with zeros for the axis that a plane lacks."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.h_embed = nn.Embedding(config.cells[Y], config.width * 3 // 8)
        self.w_embed = nn.Embedding(config.cells[X], config.width * 3 // 8)
        self.z_embed = nn.Embedding(config.cells[Z], config.width // 4)

    def forward(self) -> list[Tensor]:
        tables = {Y: self.h_embed.weight, X: self.w_embed.weight, Z: self.z_embed.weight}
        codes = []
        for plane in PLANES:
            parts = {
                plane.rows: tables[plane.rows][:, None],
                plane.columns: tables[plane.columns][None],
                plane.pillar: torch.zeros_like(tables[plane.pillar][:1, None]),
            }
            code = torch.cat([parts[axis].expand(*plane.shape(self.config), -1) for axis in tables], dim=-1)
            codes.append(code.flatten(0, 1))
        return codes


class HybridAttention(nn.Module):
    """The lidarseg model's: each query reads all three planes where its pillar crosses them."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.points = config.hybrid_anchors * config.points_per_anchor
        self.output_proj = linear_per_plane(config.width, [config.width] * 3)
        self.sampling_offsets = linear_per_plane(config.width, [config.heads * 3 * self.points * 2] * 3)
        self.attention_weights = linear_per_plane(config.width, [config.heads * 3 * (self.points + 1)] * 3)
        self.value_proj = linear_per_plane(config.width, [config.width] * 3)

    def forward(
        self, planes: Sequence[Tensor], positions: Sequence[Tensor], references: Sequence[Tensor]
    ) -> list[Tensor]:
        heads = self.config.heads
        coded = [plane + position for plane, position in zip(planes, positions)]
        maps = [
            by_head(project(queries), *plane.shape(self.config), heads)
            for project, queries, plane in zip(self.value_proj, coded, PLANES)
        ]
        updated = []
        for index, asking in enumerate(coded):
            logits = self.attention_weights[index](asking).reshape(-1, heads, 3, self.points + 1)
            weights, shares = logits[..., :-1].softmax(-1), logits[..., -1:].softmax(-2)
            reads = read_maps(maps, references[index], self.sampling_offsets[index](asking), weights)
            # A plane's share scales its sum, which is smaller than its points' weights.
            first, second, third = (read * shares[:, :, target] for target, read in enumerate(reads))
            updated.append(planes[index] + self.output_proj[index]((first + second + third).flatten(1)))
        return updated
