"""What Blindspot must know about BEVFormer's inputs and outputs, and example arguments to export it with."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ..card import DETECTION_CLASSES
from ..commands import NUSCENES_CAMERAS
from ..sources import VECTOR_SHAPES
from ..surround.rig import BGR_MEAN, CAMERAS, FULL_SIZE, camera_ring, padded
from .config import Config

RGB_DEVIATION = (58.395, 57.12, 57.375)


def normalisation(config: Config) -> dict[str, Any]:
    if config.is_fcos3d:
        return {"channels": "bgr", "scale": 255, "mean": list(BGR_MEAN), "std": [1, 1, 1]}
    return {"channels": "rgb", "scale": 255, "mean": list(reversed(BGR_MEAN)), "std": list(RGB_DEVIATION)}


def state_shape(config: Config) -> list[int]:
    return [1, config.cells[0] * config.cells[1], config.width]


def make_card(config: Config, note: str) -> dict[str, Any]:
    resize = {} if config.size == FULL_SIZE else {"resize": list(config.size)}
    state = {"from": "state", "output": "bev", "shape": state_shape(config)}
    return {
        "name": f"BEVFormer {config.name}",
        "note": note,
        "cameras": list(NUSCENES_CAMERAS),
        "input": {**resize, **normalisation(config), "pad_to": padded(config.size), "batch_axis": True},
        "arguments": ["images", "lidar2img", "can_bus", state, "has_history"],
        "output": {
            "kind": "boxes3d",
            "logits": "logits",
            "boxes": "boxes",
            "code": "detr3d",
            "classes": list(DETECTION_CLASSES),
        },
    }


def example_arguments(config: Config) -> tuple[Tensor, ...]:
    """Random ones, with history, that go with make_card(). The export keeps none of their values."""
    generator, steps = torch.Generator().manual_seed(0), normalisation(config)
    images = torch.rand(1, CAMERAS, 3, *padded(config.size), generator=generator).mul_(steps["scale"])
    images.sub_(torch.tensor(steps["mean"]).view(3, 1, 1)).div_(torch.tensor(steps["std"]).view(3, 1, 1))
    can_bus = torch.rand(1, *VECTOR_SHAPES["can_bus"], generator=generator)
    previous = torch.randn(state_shape(config), generator=generator)
    return images, camera_ring(*config.size)[None], can_bus, previous, torch.ones(1, 1)
