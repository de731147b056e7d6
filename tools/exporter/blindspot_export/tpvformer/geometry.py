"""Where the three planes' queries lie in space, on each other and in the images. None of it depends on pixels."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from .config import CAMERAS, LOWER, UPPER, Config

X, Y, Z = range(3)
NEAREST_DEPTH = 1e-5


class Plane(NamedTuple):
    """The axes of space that a plane's rows and columns run along, and the one that it lacks."""

    name: str
    rows: int
    columns: int
    pillar: int

    def shape(self, config: Config) -> tuple[int, int]:
        return config.cells[self.rows], config.cells[self.columns]


PLANES = (Plane("hw", Y, X, Z), Plane("zh", Z, Y, X), Plane("wz", X, Z, Y))


def spread(length: float, count: int) -> Tensor:
    """Evenly from half a unit inside one end to half a unit inside the other, as shares of the length."""
    return torch.linspace(0.5, length - 0.5, count) / length


def pillars(config: Config, plane: Plane, heights: Tensor) -> Tensor:
    """Points at `heights` behind each cell's centre: [queries, heights, 3], as (x, y, z) from 0 to 1."""
    rows, columns = plane.shape(config)
    points = torch.empty(rows, columns, len(heights), 3)
    points[..., plane.rows] = spread(rows, rows)[:, None, None]
    points[..., plane.columns] = spread(columns, columns)[:, None]
    points[..., plane.pillar] = heights
    return points.flatten(0, 1)


def reference_buffers(config: Config) -> dict[str, Tensor]:
    """The encoder's buffers, named and shaped as in the checkpoints."""
    buffers = {}
    for plane, count in zip(PLANES, config.anchors):
        anchors = pillars(config, plane, spread(UPPER[plane.pillar] - LOWER[plane.pillar], count))
        buffers[f"ref_3d_{plane.name}"] = anchors.transpose(0, 1)[None].contiguous()
    if config.hybrid:
        every = torch.cat([pillars(config, p, spread(config.cells[p.pillar], config.hybrid_anchors)) for p in PLANES])
        buffers["cross_view_ref_points"] = torch.stack([every[..., [p.columns, p.rows]] for p in PLANES], dim=1)
    else:
        for plane in PLANES:
            centres = pillars(config, plane, torch.zeros(1))
            buffers[f"ref_2d_{plane.name}"] = centres[None][..., [plane.columns, plane.rows]].contiguous()
    return buffers


def per_point(anchors: Tensor, points_per_anchor: int) -> Tensor:
    """Anchors [queries, maps, anchors, 2] from 0 to 1, as each point's x and y from -1 to 1 along one last axis."""
    return torch.cat([2 * anchors - 1] * points_per_anchor, dim=-1).flatten(2)


class Sightings(NamedTuple):
    """For each camera, the queries of one plane that it sees and where; and how many cameras see each query."""

    queries: list[Tensor]
    references: list[Tensor]
    cameras: Tensor


def sight(config: Config, anchors: Tensor, lidar2img: Tensor, height: int, width: int) -> Sightings:
    """Projects a ref_3d buffer with `lidar2img` [cameras, 4, 4] into images of that size."""
    extent = anchors.new_tensor([high - low for low, high in zip(LOWER, UPPER)])
    metres = anchors[0].transpose(0, 1) * extent + anchors.new_tensor(LOWER)
    homogeneous = torch.cat([metres, torch.ones_like(metres[..., :1])], dim=-1)
    projected = torch.einsum("cij,qaj->cqai", lidar2img, homogeneous)
    depth = projected[..., 2:3]
    places = projected[..., :2] / depth.clamp(min=NEAREST_DEPTH) / anchors.new_tensor([width, height])
    is_seen = ((depth > NEAREST_DEPTH) & (places > 0) & (places < 1)).all(-1).any(-1)
    queries = [is_seen[camera].nonzero()[:, 0] for camera in range(CAMERAS)]
    references = [
        per_point(places[camera].index_select(0, seen).unsqueeze(1), config.points_per_anchor)
        for camera, seen in enumerate(queries)
    ]
    return Sightings(queries, references, is_seen.sum(0).clamp(min=1).unsqueeze(1).to(anchors.dtype))


def voxel_indices(config: Config, metres: Tensor) -> Tensor:
    """As the official loader finds them: in float64, and with cells of extent / (cells - 1)."""
    exact = metres.double()
    lower, upper = exact.new_tensor(LOWER), exact.new_tensor(UPPER)
    clipped = torch.minimum(torch.maximum(exact, lower), upper)
    return ((clipped - lower) / exact.new_tensor(cell_sizes(config))).floor().to(metres.dtype)


def cell_sizes(config: Config) -> list[float]:
    return [(high - low) / (cells - 1) for low, high, cells in zip(LOWER, UPPER, config.cells)]
