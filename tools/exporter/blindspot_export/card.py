"""The keys of a model card, and the values that each takes."""

from __future__ import annotations

import json
import math
import re
from typing import Any, Mapping

from .errors import CardError
from .rules import Rule, is_list, is_number, is_text, is_whole, must_be, one_of, section
from .sources import OUTPUT_NAME, check_arguments

Card = Mapping[str, Any]

RECORD = "blindspot.json"
ENCODINGS = {"depth": ("metres", "inverse", "log"), "trajectory": ("metres", "offsets")}
BOX_CODES = {
    "boxes": ("detr", "yolov5", "yolov8", "retinanet", "xyxy"),
    "boxes3d": ("detr3d", "streampetr", "centerpoint"),
}
# nuScenes' names, in the order that most detectors have them.
DETECTION_CLASSES = (
    *("car", "truck", "construction_vehicle", "bus", "trailer"),
    *("barrier", "motorcycle", "bicycle", "pedestrian", "traffic_cone"),
)


def is_size(value: Any) -> bool:
    return is_list(value, lambda side: is_whole(side, 1), 2)


def is_crop(value: Any) -> bool:
    return is_size(value) or (is_list(value, is_whole, 4) and is_size(value[2:]))


def is_range(value: Any) -> bool:
    return is_list(value, is_number, 6) and all(low < high for low, high in zip(value, value[3:]))


def is_axes(value: Any) -> bool:
    return is_text(value) and sorted(value) in (["x", "y"], ["x", "y", "z"], ["x", "z"])


def is_depth_range(value: Any) -> bool:
    return is_list(value, is_number, 2) and 0 < value[0] < value[1]


def is_label_map(value: Any) -> bool:
    return value in ("cityscapes", "none") or (is_list(value, lambda label: is_whole(label, -1)) and len(value) > 0)


def is_name(value: Any) -> bool:
    """A head is named on the command line, as in name=weight,name=weight."""
    return is_text(value) and re.fullmatch("[^,=]+", value) is not None


def is_colour(value: Any) -> bool:
    return is_text(value) and re.fullmatch("#[0-9a-fA-F]{6}", value) is not None


def are_cameras(value: Any) -> bool:
    """Their names become file names, and entries of lists on the command line."""
    if not is_list(value, is_text) or not 0 < len(set(value)) == len(value):
        return False
    return all(re.fullmatch(r"(?!\.)[^/\\,:\0]+", name) for name in value)


def per_channel(numbers: str, above: float) -> Rule:
    def test(value: Any) -> bool:
        listed = value if isinstance(value, list) else [value]
        return len(listed) in (1, 3) and is_list(listed, is_number) and min(listed) > above

    return must_be(f"one or three {numbers}", test)


def count_up_to(most: int) -> Rule:
    return must_be(f"a whole number from 1 to {most}", lambda value: is_whole(value, 1) and value <= most)


TEXT = must_be("text", is_text)
FLAG = must_be("true or false", lambda value: isinstance(value, bool))
INTEGER = must_be("a whole number", lambda value: type(value) is int)
POSITIVE = must_be("a number above 0", lambda value: is_number(value) and value > 0)
NAMES = must_be("a list of names", lambda value: is_list(value, is_text))

INPUT = section(
    resize=must_be("[height, width] or the shorter side", lambda value: is_size(value) or is_whole(value, 1)),
    interpolation=one_of("bilinear", "bicubic"),
    antialias=FLAG,
    crop=must_be("[height, width] or [top, left, height, width]", is_crop),
    channels=one_of("rgb", "bgr", "grey"),
    scale=POSITIVE,
    mean=per_channel("numbers", above=-math.inf),
    std=per_channel("numbers above 0", above=0),
    pad_to=must_be("[height, width]", is_size),
    layout=one_of("channels-first", "channels-last"),
    batch_axis=FLAG,
    frames=count_up_to(32),
)


def check_input(steps: Any, place: str) -> None:
    INPUT(steps, place)
    for key in ("mean", "std"):
        if steps.get("channels") == "grey" and is_list(steps.get(key), is_number, 3):
            raise CardError(f"{place}.{key} has three numbers, but grey images have one channel; give one")


GRID = section(
    frame=one_of("lidar", "ego", "level", "camera"),
    axes=must_be("x, y and perhaps z in some order, such as 'xyz' or 'yx', or x and z", is_axes),
    reversed=TEXT,
    range=must_be("[xmin, ymin, zmin, xmax, ymax, zmax], each minimum below its maximum", is_range),
)


def check_grid(grid: Any, place: str) -> None:
    GRID(grid, place)
    axes, letters = grid.get("axes", "xyz"), grid.get("reversed", "")
    if (grid.get("frame") == "camera") != ("y" not in axes):
        raise CardError(f"{place}.axes must be 'xz' or 'zx' with the frame 'camera', and with no other")
    if len(set(letters) & set(axes)) != len(letters):
        raise CardError(f"{place}.reversed must be some of the letters in {axes!r}, each once, not {letters!r}")


OUTPUT = section(
    name=must_be("text without , or =", is_name),
    weight=must_be("a number, 0 or more", lambda value: is_number(value) and value >= 0),
    kind=one_of("birds-eye", "boxes", "boxes3d", "points", "depth", "trajectory", "loss", "features"),
    logits=OUTPUT_NAME,
    boxes=OUTPUT_NAME,
    anchors=OUTPUT_NAME,
    code=TEXT,
    convention=one_of("mmdet3d-0", "mmdet3d-1"),
    nms=must_be("an IoU above 0 and at most 1", lambda value: is_number(value) and 0 < value <= 1),
    max_boxes=count_up_to(10_000),
    class_axis=INTEGER,
    activation=one_of("softmax", "sigmoid"),
    scores=one_of("logits", "softmax", "sigmoid"),
    threshold=must_be("a number between 0 and 1", lambda value: is_number(value) and 0 < value < 1),
    grid=check_grid,
    metres_per_cell=POSITIVE,
    classes=NAMES,
    colours=must_be("a list of colours like '#ff8000'", lambda value: is_list(value, is_colour)),
    empty_class=must_be("a class's index", is_whole),
    ignored_label=INTEGER,
    truth=one_of("lift-splat", "cvt", "simple-bev"),
    min_visibility=must_be("1, 2, 3 or 4", lambda value: is_whole(value, 1) and value <= 4),
    label_map=must_be("'cityscapes', 'none' or a list of whole numbers, -1 or more", is_label_map),
    encoding=TEXT,
    align=one_of("median", "least-squares"),
    depth_range=must_be("[near, far], with 0 < near < far", is_depth_range),
    frame=one_of("lidar", "ego"),
    seconds_per_step=POSITIVE,
)


def check_detector(output: Any, place: str) -> None:
    kind = output.get("kind")
    for key, kinds in (
        *((key, tuple(BOX_CODES)) for key in ("code", "nms", "max_boxes")),
        ("anchors", ("boxes",)),
        ("convention", ("boxes3d",)),
    ):
        if key in output and kind not in kinds:
            raise CardError(f"{place}.{key} needs the kind {' or '.join(map(repr, kinds))}")
    if "code" in output:
        one_of(*BOX_CODES[kind])(output["code"], f"{place}.code")
    if kind == "boxes3d":
        check_boxes3d(output, place)


def check_boxes3d(output: Any, place: str) -> None:
    names = output.get("classes", [])
    for index, name in enumerate(names):
        if name in names[:index]:
            raise CardError(f"{place}.classes has {name!r} twice")
    if "code" not in output:
        raise CardError(f"{place} has 3D boxes, and needs a 'code': {', '.join(BOX_CODES['boxes3d'])}")
    count_up_to(500)(output.get("max_boxes", 1), f"{place}.max_boxes")  # nuScenes takes no more.


def check_output(output: Any, place: str) -> None:
    OUTPUT(output, place)
    check_detector(output, place)
    kind = output.get("kind")
    if output.get("activation") == "sigmoid" and kind not in (None, "birds-eye"):
        raise CardError(f"{place}.activation 'sigmoid' is for masks, with the kind 'birds-eye' or none, not {kind!r}")
    if "encoding" in output:
        if kind not in ENCODINGS:
            raise CardError(f"{place}.encoding needs the kind 'depth' or 'trajectory'")
        one_of(*ENCODINGS[kind])(output["encoding"], f"{place}.encoding")
    if "align" in output and kind != "depth":
        raise CardError(f"{place}.align needs the kind 'depth'")
    if kind == "trajectory" and "frame" not in output:
        raise CardError(f"{place} is a trajectory, and needs a 'frame': 'lidar' or 'ego'")


def check_heads(heads: Any, place: str) -> None:
    must_be("a list of two or more outputs", lambda value: isinstance(value, list) and len(value) > 1)(heads, place)
    for index, head in enumerate(heads):
        check_output(head, f"{place}[{index}]")
        if "name" not in head or any(head["name"] == earlier["name"] for earlier in heads[:index]):
            raise CardError(f"{place}[{index}] needs a 'name' that no other head has")


CARD = section(
    name=TEXT,
    note=TEXT,
    cameras=must_be("a list of different names without / \\ , or :", are_cameras),
    input=check_input,
    arguments=check_arguments,
    output=check_output,
    heads=check_heads,
)


def validate_card(card: Card) -> dict[str, Any]:
    """Returns a copy of the card as plain JSON data, or raises CardError."""

    def plain(value: Any) -> Any:
        if isinstance(value, Mapping):
            return dict(value)
        if hasattr(value, "tolist"):  # Means and constants are often arrays or tensors.
            return value.tolist()
        raise TypeError(f"it holds a {type(value).__name__}")

    try:
        copy: dict[str, Any] = json.loads(json.dumps(card, allow_nan=False, default=plain))
    except (TypeError, ValueError) as error:
        raise CardError(f"the card cannot be written as JSON: {error}") from error
    CARD(copy, "card")
    if "output" in copy and "heads" in copy:
        raise CardError("the card has both 'output' and 'heads'; make the output one of the heads")
    return copy
