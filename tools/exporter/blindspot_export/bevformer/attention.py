"""The three deformable attentions: to the history, to the cameras, and from the objects to the map."""

from __future__ import annotations

from typing import NamedTuple, Sequence

import torch
from torch import Tensor, nn

from ..surround.sampling import by_head, read_maps, read_pyramid
from ..surround.sightings import Sightings
from .config import Config
from .geometry import in_turn

MAP_POINTS, IMAGE_POINTS = 4, 8


class History(NamedTuple):
    """What temporal attention reads in every layer."""

    is_there: Tensor
    previous: Tensor  # The map of the frame before, turned.
    first_queries: Tensor
    references: Tensor  # Where each cell looks in those two.


class Deformable(nn.Module):
    """The projections that every deformable attention has. Each query takes `samples` for each head."""

    def __init__(self, config: Config, samples: int, query_width: int) -> None:
        super().__init__()
        self.config = config
        self.sampling_offsets = nn.Linear(query_width, 2 * config.heads * samples)
        self.attention_weights = nn.Linear(query_width, config.heads * samples)
        self.value_proj = nn.Linear(config.width, config.width)

    def values_of(self, bev: Tensor) -> Tensor:
        return by_head(self.value_proj(bev), self.config.cells[1], self.config.cells[0], self.config.heads)


class TemporalAttention(Deformable):
    """Averages a read of the previous map and one of the first layer's queries. Without history both are its input."""

    def __init__(self, config: Config) -> None:
        super().__init__(config, 2 * MAP_POINTS, 2 * config.width)
        self.output_proj = nn.Linear(config.width, config.width)

    def forward(self, bev: Tensor, positions: Tensor, history: History) -> Tensor:
        # Not a branch, which an export would fix: one file serves a scene's first frame too.
        maps = [torch.where(history.is_there, each, bev) for each in (history.previous, history.first_queries)]
        asking = torch.cat([maps[0], bev + positions], dim=-1)
        weights = self.attention_weights(asking).reshape(-1, self.config.heads, 2, MAP_POINTS).softmax(-1) / 2
        values = [self.values_of(each) for each in maps]
        earlier, present = read_maps(values, history.references, self.sampling_offsets(asking), weights)
        update: Tensor = self.output_proj((earlier + present).flatten(1))
        return bev + update


class CameraAttention(Deformable):
    """One camera's pyramid, read by the cells that the camera sees."""

    def __init__(self, config: Config) -> None:
        super().__init__(config, config.levels * IMAGE_POINTS, config.width)

    def forward(self, asking: Tensor, references: Tensor, pyramid: Sequence[Tensor]) -> Tensor:
        heads = self.config.heads
        maps = [by_head(self.value_proj(each), int(each.shape[0]), int(each.shape[1]), heads) for each in pyramid]
        return read_pyramid(maps, references, self.sampling_offsets(asking), self.attention_weights(asking))


class SpatialAttention(nn.Module):
    """Averages each cell's reads over the cameras that see it. Cameras take turns, so no list needs padding."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.deformable_attention = CameraAttention(config)
        self.output_proj = nn.Linear(config.width, config.width)

    def forward(self, bev: Tensor, sightings: Sightings, pyramids: Sequence[Sequence[Tensor]]) -> Tensor:
        reads = [
            self.deformable_attention(bev.index_select(0, seen), references, pyramid)
            for seen, references, pyramid in zip(sightings.queries, sightings.references, pyramids)
        ]
        update: Tensor = self.output_proj(sightings.mean(reads, bev))
        return bev + update


class MapAttention(Deformable):
    """Each object's query reads the map around its centre."""

    def __init__(self, config: Config) -> None:
        super().__init__(config, MAP_POINTS, config.width)
        self.output_proj = nn.Linear(config.width, config.width)

    def forward(self, queries: Tensor, positions: Tensor, centres: Tensor, bev: Tensor) -> Tensor:
        asking, references = queries + positions, in_turn(centres[:, None, None, :2], MAP_POINTS)
        offsets, logits = self.sampling_offsets(asking), self.attention_weights(asking)
        update: Tensor = self.output_proj(read_pyramid([self.values_of(bev)], references, offsets, logits))
        return queries + update
