"""Writes tensors and data loaders as a scene that the program reads, and that resuming can read again."""

from __future__ import annotations

import hashlib
import os
import shutil
import tempfile
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterator, Mapping

import numpy as np
import torch
from torch import Tensor

from .errors import BlindspotError
from .live.nesting import mapped

EXIF_ORIENTATION = 0x0112
IMAGE_KEYS, TARGET_KEYS = ("images", "image", "img", "pixel_values"), ("labels", "label", "target", "targets")


@dataclass
class WrittenScene:
    path: Path
    targets: list[Any] = field(default_factory=list)  # By frame, if they were asked for.
    has_labels: bool = False


def is_array(value: Any) -> bool:
    return isinstance(value, (Tensor, np.ndarray))


def is_pair(scene: Any) -> bool:
    """A loader's batch is a list, as two frames are. But those are alike in their type and their channels."""
    if not isinstance(scene, (tuple, list)) or len(scene) != 2 or not is_array(scene[0]):
        return False
    kinds = [(own.dtype, own.ndim, own.shape[-3:-2]) for own in scene if is_array(own)]
    return isinstance(scene, tuple) or kinds[:1] != kinds[1:]


def batches_of(scene: Any) -> Iterator[tuple[Tensor, Any]]:
    for batch in [scene] if is_array(scene) or is_pair(scene) or isinstance(scene, Mapping) else scene:
        images, target = batch, None
        if isinstance(batch, Mapping):
            images = next((batch[key] for key in IMAGE_KEYS if key in batch), None)
            target = next((batch[key] for key in TARGET_KEYS if key in batch), batch if len(batch) > 1 else None)
        elif isinstance(batch, (list, tuple)) and batch:
            images, target = batch[0], batch[1] if len(batch) > 1 else None
        if not is_array(images):
            raise BlindspotError(
                f"A batch of the scene is a {type(batch).__name__} without images; give a tensor, a pair (images, "
                f"target), or a dict with one of the keys {', '.join(IMAGE_KEYS)}."
            )
        parts = target if isinstance(target, (list, tuple)) and target else [target]
        is_numbers = is_array(target) or all(isinstance(part, (int, np.integer)) for part in parts)
        yield as_tensor(images), as_tensor(target) if is_numbers else target


def as_tensor(values: Any) -> Tensor:
    return values.detach().cpu() if isinstance(values, Tensor) else torch.from_numpy(np.array(values))


def frames_of(scene: Any) -> Iterator[tuple[Tensor, Any]]:
    for images, target in batches_of(scene):
        if images.dim() not in (3, 4, 5) or images.shape[-3] not in (1, 3) or not images.numel():
            raise BlindspotError(
                f"The scene's images are {list(images.shape)}; give [3, height, width], [views, 3, height, width] or "
                "[frames, views, 3, height, width]."
            )
        if images.dim() == 5:
            for index, frame in enumerate(images):
                yield frame, rows_of(target, len(images), index)
        elif images.dim() == 3:
            yield images[None], mapped(lambda own: own[None], target)
        else:
            yield images, target


def rows_of(target: Any, count: int, index: int) -> Any:
    """A frame's part of its batch's target, as a batch of one."""
    return mapped(lambda own: own[index : index + 1] if own.shape[:1] == (count,) else own, target)


def levels_of(images: Tensor) -> tuple[Tensor, bool]:
    """As bytes with the channels last, and whether that has rounded them."""
    is_rounded = False
    if images.dtype != torch.uint8:
        least, most = float(images.min()), float(images.max())
        if not (images.is_floating_point() and least > -1e-3 and most < 1 + 1e-3):
            raise BlindspotError(
                f"The scene's images run from {least:.3g} to {most:.3g}, but eps refers to pixels from 0 to 1, or to "
                'uint8. Leave their normalisation out, and give it as card={"input": {"mean": ..., "std": ...}}.'
            )
        scaled = images.float() * 255
        is_rounded = bool((scaled - scaled.round()).abs().max() > 0.01)
        images = scaled.round().to(torch.uint8)
    return images.expand(-1, 3, -1, -1).permute(0, 2, 3, 1).contiguous(), is_rounded


def labels_of(target: Any, images: Tensor) -> Tensor | None:
    """A class or a map of classes for each image. Any other target is only for a loss."""
    if not isinstance(target, Tensor) or target.is_floating_point():
        return None
    for shape in ((len(images),), (len(images), *images.shape[-2:])):
        if [size for size in target.shape if size != 1] == [size for size in shape if size != 1]:
            labels = target.long().reshape(shape)
            if labels.dim() == 1 and labels.min() < 0:
                raise BlindspotError(f"An image has the class {int(labels.min())}; leave out those that have none.")
            return labels.masked_fill(labels < 0, 255) if labels.dim() == 3 else labels  # As PyTorch's -100 does.
    return None


def has_short_batch(scene: Path) -> bool:
    return len({len(list(batch.glob("*.png"))) for batch in scene.glob("batch-*")}) > 1


def may_differ_in_size(scene: Path) -> bool:
    """Whether its images may. Other pictures in its folder count too, which errs on the safe side."""
    from PIL import Image

    if not scene.is_dir():
        return scene.suffix.lower() == ".json"
    sizes = set()
    for folder, _, names in os.walk(scene, followlinks=True):
        for name in names:
            with suppress(OSError), Image.open(Path(folder, name)) as image:
                is_turned = "exif" in image.info and image.getexif().get(EXIF_ORIENTATION, 1) > 4
                sizes.add(image.size[::-1] if is_turned else image.size)
            if len(sizes) > 1:
                return True
    return False


def write_scene(scene: Any, folder: Path, keeps_targets: bool) -> WrittenScene:
    """Its folder is named for what it holds, so that runs on the same images share it."""
    from PIL import Image

    folder.mkdir(exist_ok=True)
    written, content, is_rounded, has_other_target = WrittenScene(folder), hashlib.sha256(), False, False
    with tempfile.TemporaryDirectory(dir=folder) as name:
        draft = Path(name) / "scene"
        for index, (images, target) in enumerate(frames_of(scene)):
            frame = draft / f"batch-{index:06}"
            frame.mkdir(parents=True)
            levels, was_rounded = levels_of(images)
            is_rounded |= was_rounded
            for place, image in enumerate(levels.numpy()):
                Image.fromarray(image).save(frame / f"{place:04}.png", compress_level=1)
            content.update(str(levels.shape).encode() + levels.numpy().tobytes())
            labels = labels_of(target, images)
            if labels is not None:
                np.save(frame / "labels.npy", labels.float().numpy())
                content.update(labels.numpy().tobytes())
            written.has_labels |= labels is not None
            has_other_target |= labels is None and target is not None
            written.targets += [target] if keeps_targets else []
        if not draft.exists():
            raise BlindspotError("The scene has no images.")
        (draft / "blindspot-batches").touch()
        written.path = folder / f"scene-{content.hexdigest()[:16]}"
        if not written.path.exists():
            shutil.move(str(draft), written.path)
    if is_rounded:
        warnings.warn("The scene's images lie between the 256 levels of a camera's, and were rounded.", stacklevel=4)
    if has_other_target and not keeps_targets:
        warnings.warn(
            "The scene's targets are no whole class or map for each image, so they were left out, and the loss is "
            f"against the model's own prediction. A dict's labels go under one of {', '.join(TARGET_KEYS)}.",
            stacklevel=4,
        )
    return written
