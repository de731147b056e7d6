"""Builds a detector, and calls it as its own test script would, up to its head's raw outputs."""

from __future__ import annotations

import importlib
import inspect
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ..errors import BlindspotError
from .card import steps_of
from .pipeline import SHAPES, Results, run_steps


class HeadHasAnswered(Exception):
    """Ends simple_test() before it decodes the boxes, which would cut their gradient."""


class Detector(nn.Module):
    def __init__(self, detector: nn.Module, trial: Results) -> None:
        """`trial` is what its test pipeline gives, which says whether `img_shape` counts the padding."""
        super().__init__()
        self.detector: Any = detector
        self.shapes = {key: trial[key] for key in SHAPES}

    def forward(
        self,
        images: Tensor,
        lidar2img: Tensor,
        can_bus: Tensor | None = None,
        bev: Tensor | None = None,
        has_history: Tensor | None = None,
    ) -> dict[str, Tensor]:
        metas = {**self.shapes, "lidar2img": list(lidar2img[0].double().cpu().numpy())}
        remembers = has_history is not None and bool(has_history)
        if can_bus is not None:
            metas["can_bus"] = can_bus.flatten().double().cpu().numpy()
            if not remembers:  # The move and the turn since a frame that it has not seen.
                metas["can_bus"][[0, 1, 2, -1]] = 0
        takes_bev = "prev_bev" in inspect.signature(self.detector.simple_test).parameters
        found: dict[str, Any] = {}

        def take(_: nn.Module, __: Any, outputs: dict[str, Any]) -> None:
            found.update(outputs)
            raise HeadHasAnswered

        with self.detector.pts_bbox_head.register_forward_hook(take), suppress(HeadHasAnswered):
            self.detector.simple_test(
                [metas], images, **({"prev_bev": bev if remembers else None} if takes_bev else {})
            )
        outputs = {"logits": found["all_cls_scores"][-1], "boxes": found["all_bbox_preds"][-1]}
        return outputs if bev is None else {**outputs, "bev": found["bev_embed"]}


def read_config(path: str | os.PathLike[str]) -> Any:
    import mmcv

    if not hasattr(mmcv, "Config"):
        raise BlindspotError(
            f"This recipe is for mmcv 1, and here is {mmcv.__version__}; write a small module and a card."
        )
    return mmcv.Config.fromfile(os.fspath(path))


def read_checkpoint(path: str | os.PathLike[str]) -> tuple[dict[str, Tensor], str]:
    """Its weights, and the version of mmdetection3d that trained it, or else the one that is installed."""
    import mmdet3d

    stored = torch.load(path, map_location="cpu")
    weights = {
        name[len("module.") :] if name.startswith("module.") else name: values
        for name, values in stored.get("state_dict", stored).items()
    }
    return weights, str(stored.get("meta", {}).get("mmdet3d_version", mmdet3d.__version__))


def import_plugin(settings: Any, root: str | os.PathLike[str]) -> None:
    sys.path.insert(0, str(Path(root).absolute()))
    if settings.get("plugin"):
        importlib.import_module(".".join(Path(settings.plugin_dir).parts))


def try_pipeline(settings: Any) -> Results:
    """Its plugin must have been imported."""
    from mmdet3d.datasets.pipelines import Compose

    return run_steps(Compose(list(steps_of(settings.data.test.pipeline))).transforms)


def load(
    config: str | os.PathLike[str], checkpoint: str | os.PathLike[str], root: str | os.PathLike[str] = "."
) -> nn.Module:
    """`root` is the folder that the config's plugin is found from."""
    settings = read_config(config)
    import_plugin(settings, root)
    from mmdet3d.models import build_model

    settings.model.update(pretrained=None, train_cfg=None)
    detector = build_model(settings.model, test_cfg=settings.get("test_cfg"))
    missing = detector.load_state_dict(read_checkpoint(checkpoint)[0], strict=False).missing_keys
    if missing:  # mmcv would only warn, and leave them random.
        raise BlindspotError(f"The checkpoint lacks {len(missing)} of the config's weights, such as {missing[0]}.")
    return Detector(detector, try_pipeline(settings)).eval()
