"""Where the three planes' queries lie in space and on each other. None of it depends on pixels."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from ..surround.rig import LOWER, UPPER
from ..surround.sightings import spread
from .config import Config

X, Y, Z = range(3)


class Plane(NamedTuple):
    """The axes of space that a plane's rows and columns run along, and the one that it lacks."""

    name: str
    rows: int
    columns: int
    pillar: int

    def shape(self, config: Config) -> tuple[int, int]:
        return config.cells[self.rows], config.cells[self.columns]


PLANES = (Plane("hw", Y, X, Z), Plane("zh", Z, Y, X), Plane("wz", X, Z, Y))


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


def voxel_indices(config: Config, metres: Tensor) -> Tensor:
    """As the official loader finds them: in float64, and with cells of extent / (cells - 1)."""
    exact = metres.double()
    lower, upper = exact.new_tensor(LOWER), exact.new_tensor(UPPER)
    clipped = torch.minimum(torch.maximum(exact, lower), upper)
    return ((clipped - lower) / exact.new_tensor(cell_sizes(config))).floor().to(metres.dtype)


def cell_sizes(config: Config) -> list[float]:
    return [(high - low) / (cells - 1) for low, high, cells in zip(LOWER, UPPER, config.cells)]
