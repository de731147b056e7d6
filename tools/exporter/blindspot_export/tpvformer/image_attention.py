"""How the planes read the images."""

from __future__ import annotations

from typing import Sequence

from torch import Tensor, nn

from ..surround.sampling import by_head, read_pyramid
from ..surround.sightings import Sightings
from .config import LEVELS, Config
from .self_attention import linear_per_plane


class CameraAttention(nn.Module):
    """One camera's pyramid, read by the queries that the camera sees."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.heads = config.heads
        samples = [config.heads * LEVELS * anchors * config.points_per_anchor for anchors in config.anchors]
        self.sampling_offsets = linear_per_plane(config.width, [2 * count for count in samples])
        self.attention_weights = linear_per_plane(config.width, samples)
        self.value_proj = nn.Linear(config.width, config.width)

    def forward(
        self, queries: Sequence[Tensor], references: Sequence[Tensor], pyramid: Sequence[Tensor]
    ) -> list[Tensor]:
        maps = [by_head(self.value_proj(each), int(each.shape[0]), int(each.shape[1]), self.heads) for each in pyramid]
        return [
            read_pyramid(maps, places, offsets(asking), weights(asking))
            for asking, places, offsets, weights in zip(
                queries, references, self.sampling_offsets, self.attention_weights
            )
        ]


class ImageAttention(nn.Module):
    """Averages each query's reads over the cameras that see it. Cameras take turns, so no list needs padding."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.deformable_attention = CameraAttention(config)
        self.output_proj = nn.Linear(config.width, config.width)

    def forward(
        self, planes: Sequence[Tensor], sightings: Sequence[Sightings], pyramids: Sequence[Sequence[Tensor]]
    ) -> list[Tensor]:
        by_camera = [
            self.deformable_attention(
                [plane.index_select(0, seen.queries[camera]) for plane, seen in zip(planes, sightings)],
                [seen.references[camera] for seen in sightings],
                pyramid,
            )
            for camera, pyramid in enumerate(pyramids)
        ]
        return [
            plane + self.output_proj(seen.mean(reads, plane))
            for plane, seen, reads in zip(planes, sightings, zip(*by_camera))
        ]
