"""nuScenes' six cameras, the space around them, and a made-up rig to export with."""

from __future__ import annotations

import math
from typing import Sequence

import torch
from torch import Tensor

CAMERAS = 6
FULL_SIZE = (900, 1600)
BGR_MEAN = (103.530, 116.280, 123.675)
HEADINGS = (0, -55, 55, 180, 110, -110)  # Of the cameras, in degrees to the left of straight ahead.

# The space that the queries span, as (x, y, z) in metres in the lidar's frame.
LOWER = (-51.2, -51.2, -5.0)
UPPER = (51.2, 51.2, 3.0)


def padded(size: Sequence[int]) -> list[int]:
    return [32 * math.ceil(side / 32) for side in size]


def in_metres(shares: Tensor) -> Tensor:
    """Points given as (x, y, z) from 0 to 1."""
    return shares * shares.new_tensor([high - low for low, high in zip(LOWER, UPPER)]) + shares.new_tensor(LOWER)


def require_one_frame(images: Tensor, lidar2img: Tensor) -> None:
    if images.dim() != 5 or tuple(images.shape[:3]) != (1, CAMERAS, 3):
        raise ValueError(f"the images are {list(images.shape)}, not [1, {CAMERAS}, 3, height, width]")
    if tuple(lidar2img.shape) != (1, CAMERAS, 4, 4):
        raise ValueError(f"lidar2img is {list(lidar2img.shape)}, not [1, {CAMERAS}, 4, 4]")


def camera_ring(height: int, width: int) -> Tensor:
    """lidar2img [6, 4, 4] of a made-up rig that looks around as nuScenes' does: x is right, y ahead and z up."""
    focal = 0.79 * width
    intrinsics = torch.tensor([[focal, 0, width / 2, 0], [0, focal, height / 2, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    poses = []
    for heading in map(math.radians, HEADINGS):
        sine, cosine = math.sin(heading), math.cos(heading)
        poses.append([[cosine, sine, 0, 0], [0, 0, -1, -0.3], [-sine, cosine, 0, -0.5], [0, 0, 0, 1]])
    return intrinsics @ torch.tensor(poses)
