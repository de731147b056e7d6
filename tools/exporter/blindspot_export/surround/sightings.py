"""Which queries each camera sees, and where. None of it depends on pixels."""

from __future__ import annotations

from typing import Callable, NamedTuple, Sequence

import torch
from torch import Tensor

from .rig import CAMERAS, in_metres

NEAREST_DEPTH = 1e-5


def spread(length: float, count: int) -> Tensor:
    """Evenly from half a unit inside one end to half a unit inside the other, as shares of the length."""
    return torch.linspace(0.5, length - 0.5, count) / length


class Sightings(NamedTuple):
    """For each camera, the queries of one plane that it sees and where; and how many cameras see each query."""

    queries: list[Tensor]
    references: list[Tensor]
    cameras: Tensor

    def mean(self, reads: Sequence[Tensor], plane: Tensor) -> Tensor:
        """Averages what the cameras read for their queries, in the plane's shape. An unseen query gets zeros."""
        return torch.zeros_like(plane).index_add(0, torch.cat(self.queries), torch.cat(list(reads))) / self.cameras


def sight(anchors: Tensor, lidar2img: Tensor, size: Sequence[int], per_point: Callable[[Tensor], Tensor]) -> Sightings:
    """Projects `anchors` [queries, anchors, 3], from 0 to 1, with `lidar2img` [cameras, 4, 4] into images of `size`.

    `per_point` turns their places [queries, 1, anchors, 2], from 0 to 1, into the references of read_maps().
    """
    metres = in_metres(anchors)
    homogeneous = torch.cat([metres, torch.ones_like(metres[..., :1])], dim=-1)
    projected = torch.einsum("cij,qaj->cqai", lidar2img, homogeneous)
    depth = projected[..., 2:3]
    places = projected[..., :2] / depth.clamp(min=NEAREST_DEPTH) / anchors.new_tensor([size[1], size[0]])
    is_seen = ((depth > NEAREST_DEPTH) & (places > 0) & (places < 1)).all(-1).any(-1)
    queries = [is_seen[camera].nonzero()[:, 0] for camera in range(CAMERAS)]
    references = [per_point(places[camera].index_select(0, seen).unsqueeze(1)) for camera, seen in enumerate(queries)]
    return Sightings(queries, references, is_seen.sum(0).clamp(min=1).unsqueeze(1).to(anchors.dtype))
