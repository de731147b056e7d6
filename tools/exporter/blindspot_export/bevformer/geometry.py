"""Where the cells lie, and how the car's motion moves the history. None of it depends on pixels."""

from __future__ import annotations

import math

import torch
from torch import Tensor
from torch.nn import functional

from ..surround.rig import LOWER, UPPER
from ..surround.sightings import spread
from .config import ANCHORS, Config

# Places in can_bus [1, 18]. The heading is in radians, and its change in degrees. They are read with their axis of 1,
# since saved TorchScript makes a double of a tensor without axes times a number.
MOVED_X, MOVED_Y, HEADING, TURN = 0, 1, 16, 17


def cell_centres(config: Config) -> Tensor:
    """[cells, 2], as (x, y) from 0 to 1. Rows run along y."""
    columns, rows = config.cells
    pair = torch.broadcast_tensors(spread(columns, columns), spread(rows, rows)[:, None])
    return torch.stack(pair, dim=-1).flatten(0, 1)


def pillars(centres: Tensor) -> Tensor:
    """[cells, anchors, 3], as (x, y, z) from 0 to 1."""
    heights = spread(UPPER[2] - LOWER[2], ANCHORS).to(centres).expand(centres.shape[0], -1)
    return torch.cat([centres.unsqueeze(1).expand(-1, ANCHORS, -1), heights.unsqueeze(2)], dim=-1)


def in_turn(places: Tensor, rounds: int) -> Tensor:
    """Places [queries, maps, anchors, 2] from 0 to 1, as references whose points take the anchors in turn."""
    return torch.cat([2 * places.flatten(2) - 1] * rounds, dim=-1)


def shift_of(can_bus: Tensor) -> Tensor:
    """How far the car has moved to its right and ahead, as shares of the grid."""
    x, y, heading = can_bus[:, MOVED_X], can_bus[:, MOVED_Y], can_bus[:, HEADING]
    right, ahead = x * heading.sin() - y * heading.cos(), x * heading.cos() + y * heading.sin()
    return torch.cat([right / (UPPER[0] - LOWER[0]), ahead / (UPPER[1] - LOWER[1])])


def turned(config: Config, bev: Tensor, centres: Tensor, can_bus: Tensor) -> Tensor:
    """The map [cells, channels], turned as the car has. Each cell takes the nearest, or zeros from outside."""
    (columns, rows), angle = config.cells, can_bus[:, TURN] * (math.pi / 180)
    cells = centres.new_tensor(config.cells)
    x, y = (centres * cells - config.pivot).unbind(-1)
    sources = torch.stack([x * angle.cos() - y * angle.sin(), x * angle.sin() + y * angle.cos()], dim=-1) + config.pivot
    image, grid = bev.reshape(1, rows, columns, -1).permute(0, 3, 1, 2), (2 * sources / cells - 1)[None, None]
    return functional.grid_sample(image, grid, mode="nearest", align_corners=False)[0, :, 0].t().contiguous()
