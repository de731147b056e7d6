"""Runs a config's test pipeline on a made-up frame, since each repository has its own steps under the same names."""

from __future__ import annotations

from typing import Any, Callable, Dict, Iterable, Mapping

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..errors import BlindspotError
from .card import CAMERAS, NUSCENES_SIZE

Results = Dict[str, Any]
SHAPES = ("img_shape", "ori_shape", "pad_shape")


def trial_image() -> np.ndarray[Any, Any]:
    return np.random.RandomState(0).randint(256, size=(*NUSCENES_SIZE, 3)).astype(np.float32)


def run_steps(steps: Iterable[Callable[[Results], Results]]) -> Results:
    """From where LoadMultiViewImageFromFiles ends."""
    results: Results = {"img": [trial_image() for _ in CAMERAS]}
    results.update({key: (*NUSCENES_SIZE, 3, len(CAMERAS)) for key in SHAPES})
    results.update({key: [np.eye(4) for _ in CAMERAS] for key in ("lidar2img", "intrinsics", "extrinsics")})
    for step in steps:
        results = step(results)
    return results


def by_card(steps: Mapping[str, Any]) -> Tensor:
    """The trial image, in BGR, after the steps that card.py writes."""
    from PIL import Image

    image, (height, width) = trial_image(), steps.get("resize", NUSCENES_SIZE)
    if steps.get("interpolation") == "bicubic":
        image = np.array(Image.fromarray(image.astype(np.uint8)).resize((width, height)))  # Bicubic.
    maps = torch.from_numpy(image).float().permute(2, 0, 1)[None]
    maps = functional.interpolate(maps, (height, width), mode="bilinear", align_corners=False)[0]
    top, left, height, width = steps.get("crop", (0, 0, height, width))
    maps = (maps.flip(0) if steps["channels"] == "rgb" else maps)[:, top : top + height, left : left + width]
    mean, deviation = (torch.tensor(steps.get(key, [usual])).view(-1, 1, 1) for key, usual in (("mean", 0), ("std", 1)))
    rows, columns = steps.get("pad_to", (height, width))
    return functional.pad((maps - mean) / deviation, (0, columns - width, 0, rows - height))


def require_same(steps: Mapping[str, Any], results: Results) -> None:
    """To a level of 255, and to a pixel."""
    ours, theirs = by_card(steps), torch.from_numpy(results["img"][0].astype(np.float32)).permute(2, 0, 1)
    has_images = ours.shape == theirs.shape and (ours - theirs).abs().max() * min(steps.get("std", [1])) <= 1
    (height, width), (top, left) = steps.get("resize", NUSCENES_SIZE), steps.get("crop", (0, 0))[:2]
    corner = results["lidar2img"][0] @ np.array([NUSCENES_SIZE[1], NUSCENES_SIZE[0], 1, 1])
    if not has_images or np.abs(corner[:2] - (width - left, height - top)).max() > 1:
        raise BlindspotError(
            f"The config's test pipeline gives other {'matrices' if has_images else 'images'} than its steps' names "
            "promise; write the card by hand, and do those steps in the model."
        )
