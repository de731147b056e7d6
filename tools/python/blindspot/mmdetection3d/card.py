"""A card that does what a config's test pipeline does."""

from __future__ import annotations

import statistics
from typing import Any, Iterator, Mapping

from ..errors import BlindspotError

Config = Mapping[str, Any]
NUSCENES_SIZE = (900, 1600)
CAMERAS = ("CAM_FRONT", "CAM_FRONT_RIGHT", "CAM_FRONT_LEFT", "CAM_BACK", "CAM_BACK_LEFT", "CAM_BACK_RIGHT")
# These leave the images as they are.
IDLE_STEPS = (
    *("LoadMultiViewImageFromFiles", "LoadAnnotations3D", "ObjectRangeFilter", "ObjectNameFilter"),
    *("DefaultFormatBundle3D", "Collect3D", "CustomCollect3D"),
)


def steps_of(pipeline: list[Config]) -> Iterator[Config]:
    for step in pipeline:
        if step["type"] == "MultiScaleFlipAug3D" and not step.get("flip"):  # Its img_scale is read by no step below.
            yield from steps_of(step["transforms"])
        elif step["type"] not in IDLE_STEPS:
            yield step


def normalising(step: Config) -> dict[str, Any]:
    channels = "rgb" if step.get("to_rgb", True) else "bgr"
    return {"channels": channels, "mean": list(step["mean"]), "std": list(step["std"])}


def resizing_and_cropping(settings: Config) -> dict[str, Any]:
    """The image is scaled to cover the final size, and its middle is cut from near the bottom."""
    height, width = settings["final_dim"]
    scale = max(height / settings["H"], width / settings["W"])
    resized = [int(settings["H"] * scale), int(settings["W"] * scale)]
    bottom = int((1 - statistics.mean(settings["bot_pct_lim"])) * resized[0])
    return {
        "resize": resized,
        "interpolation": "bicubic",
        "antialias": True,
        "crop": [bottom - height, max(resized[1] - width, 0) // 2, height, width],
    }


def input_of(pipeline: list[Config]) -> dict[str, Any]:
    """Refuses a step that it does not know, since the model would silently get other images than it was trained on."""
    steps: dict[str, Any] = {"channels": "bgr", "scale": 255, "batch_axis": True}
    for step in steps_of(pipeline):
        kind, may_resize = step["type"], not steps.keys() & {"resize", "pad_to"}
        size = steps.get("crop", steps.get("resize", NUSCENES_SIZE))[-2:]
        if kind == "NormalizeMultiviewImage" and not steps.keys() & {"mean", "pad_to"}:
            steps.update(normalising(step))
        elif kind == "RandomScaleImageMultiViewImage" and len(step["scales"]) == 1 and may_resize:
            steps["resize"] = [int(side * step["scales"][0]) for side in size]
        elif kind == "ResizeCropFlipImage" and not step.get("training", True) and may_resize:
            steps.update(resizing_and_cropping(step["data_aug_conf"]))
        elif kind == "PadMultiViewImage" and not step.get("pad_val"):
            divisor = step.get("size_divisor") or 1
            steps["pad_to"] = list(step.get("size") or (-(-side // divisor) * divisor for side in size))
        else:
            raise BlindspotError(
                f"The config's test pipeline has the step {kind}, which no card does in that place or with those "
                "settings; write the card by hand, and do that step in the model."
            )
    return steps


def has_history(config: Config) -> bool:
    return bool(config["model"].get("video_test_mode"))


def card_of(config: Config, version: str, name: str) -> dict[str, Any]:
    """`version` is that of the mmdetection3d that trained it, which changed its boxes' axes with 1.0."""
    head = config.get("model", {}).get("pts_bbox_head")
    if head is None or "num_query" not in head or "data" not in config:
        raise BlindspotError(
            "The config is of no query detector on mmcv 1, such as DETR3D, PETR or BEVFormer; write a small module "
            "that calls it, and a card."
        )
    arguments: list[Any] = ["images", "lidar2img", *(["can_bus"] if "bev_h" in head else [])]
    if has_history(config):
        shape = [head["bev_h"] * head["bev_w"], 1, head["transformer"]["embed_dims"]]
        arguments += [{"from": "state", "output": "bev", "shape": shape}, "has_history"]
    output = {
        "kind": "boxes3d",
        "code": "detr3d",
        "logits": "logits",
        "boxes": "boxes",
        "classes": list(config["data"]["test"].get("classes") or config["class_names"]),
        "convention": "mmdet3d-0" if version.startswith("0.") else "mmdet3d-1",
        "max_boxes": head.get("bbox_coder", {}).get("max_num", 300),
    }
    steps = input_of(config["data"]["test"]["pipeline"])
    return {"name": name, "cameras": list(CAMERAS), "input": steps, "arguments": arguments, "output": output}
