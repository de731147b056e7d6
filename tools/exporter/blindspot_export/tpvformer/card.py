"""What Blindspot must know about TPVFormer's inputs and outputs, and example arguments to export it with."""

from __future__ import annotations

from typing import Any, Sequence

import torch
from torch import Tensor

from ..commands import NUSCENES_CAMERAS
from ..surround.rig import BGR_MEAN, CAMERAS, FULL_SIZE, LOWER, UPPER, camera_ring, padded
from .config import Config
from .geometry import cell_sizes

CLASSES = {
    "ignored": "#000000",
    "barrier": "#708090",
    "bicycle": "#dc143c",
    "bus": "#ff4500",
    "car": "#ff9e00",
    "construction vehicle": "#e99646",
    "motorcycle": "#ff3d63",
    "pedestrian": "#0000e6",
    "traffic cone": "#2f4f4f",
    "trailer": "#ff8c00",
    "truck": "#ff6347",
    "driveable surface": "#00cfbf",
    "other flat": "#af004b",
    "sidewalk": "#4b004b",
    "terrain": "#70b43c",
    "manmade": "#deb887",
    "vegetation": "#00af00",
    "empty": "#ffffff",
}


def make_card(config: Config, note: str, size: Sequence[int] | None = None, points: bool = False) -> dict[str, Any]:
    """Images are resized to `size` if there is one. With `points`, their logits are attacked, not the voxels'."""
    names = list(CLASSES)[: config.classes]
    output: dict[str, Any] = {"classes": names, "colours": [CLASSES[name] for name in names], "ignored_label": 0}
    if "empty" in names:
        output["empty_class"] = names.index("empty")
    if points:
        output.update(kind="points", logits=1)
    else:
        # The loader's cells are a little too large, so the last of each axis lies beyond the nominal range.
        upper = [low + cells * side for low, cells, side in zip(LOWER, config.cells, cell_sizes(config))]
        output.update(kind="birds-eye", grid={"frame": "lidar", "axes": "xyz", "range": [*LOWER, *upper]})
    steps = {"channels": "bgr", "scale": 255, "mean": list(BGR_MEAN), "pad_to": padded(size or FULL_SIZE)}
    return {
        "name": f"TPVFormer {config.name}",
        "note": note,
        "cameras": list(NUSCENES_CAMERAS),
        "input": {**({"resize": list(size)} if size else {}), **steps, "batch_axis": True},
        "arguments": ["images", "lidar2img", *(["points"] if points else [])],
        "output": output,
    }


def example_arguments(size: Sequence[int] | None = None, points: bool = False) -> tuple[Tensor, ...]:
    """Random ones that go with make_card(). The export keeps none of their values."""
    height, width = size or FULL_SIZE
    generator = torch.Generator().manual_seed(0)
    images = torch.rand(1, CAMERAS, 3, *padded((height, width)), generator=generator)
    images.mul_(255).sub_(torch.tensor(BGR_MEAN).view(3, 1, 1))
    lower, upper = torch.tensor(LOWER), torch.tensor(UPPER)
    cloud = lower + (upper - lower) * torch.rand(1, 1000, 3, generator=generator)
    return (images, camera_ring(height, width)[None], *([cloud] if points else []))
