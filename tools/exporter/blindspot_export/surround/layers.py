"""Small parts of the transformers, with the official checkpoints' key names."""

from __future__ import annotations

from typing import Sequence

import torch
from torch import Tensor, nn

from .rig import CAMERAS


class FeedForward(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU()), nn.Linear(2 * width, width))

    def forward(self, queries: Tensor) -> Tensor:
        update: Tensor = self.layers(queries)
        return queries + update


class GridPositions(nn.Module):
    """A code for each cell of the top view: its column's vector, then its row's."""

    def __init__(self, rows: int, columns: int, width: int) -> None:
        super().__init__()
        self.row_embed = nn.Embedding(rows, width // 2)
        self.col_embed = nn.Embedding(columns, width // 2)

    def forward(self) -> list[Tensor]:
        """A list of one, as a code for several planes would be."""
        halves = torch.broadcast_tensors(self.col_embed.weight[None], self.row_embed.weight[:, None])
        return [torch.cat(halves, dim=-1).flatten(0, 1)]


def pyramids_of(levels: Sequence[Tensor], camera_codes: Tensor, level_codes: Tensor) -> list[list[Tensor]]:
    """Camera by camera, so that Blindspot finishes one view's backbone before it starts the next. Channels are last."""
    return [
        [
            level[camera].permute(1, 2, 0) + (camera_codes[camera] + level_codes[index])
            for index, level in enumerate(levels)
        ]
        for camera in range(CAMERAS)
    ]
