"""A card's "arguments": where each tensor comes from, and how they nest."""

from __future__ import annotations

import re
from typing import Any, Mapping

from .errors import CardError
from .nesting import Path, leaves, parts_of
from .rules import is_list, is_text, is_whole, must_be, one_of, section

CAMERA_POSES = ("lidar2cam", "cam2lidar", "cam2ego", "cam2ego_static", "ego2cam_static", "level2cam", "cam2first")
CAR_POSES = ("lidar2ego", "previous2lidar", "previous2ego", "lidar2global", "global2lidar", "ego2global")
POSES = (*CAMERA_POSES, *CAR_POSES)
PROJECTIONS = ("lidar2img", "ego2img")
LENSES = ("intrinsics", "source_intrinsics")
TRANSFORMS = (*PROJECTIONS, *POSES, "cam2img", "source2img")

# The shape for one camera.
MATRIX_SHAPES = {
    **{name: [3, 3] for name in LENSES},
    **{name: [4, 4] for name in TRANSFORMS},
    **{f"{name}.rotation": [3, 3] for name in TRANSFORMS},
    **{f"{name}.translation": [3] for name in TRANSFORMS},
}
VECTOR_SHAPES = {"has_history": [1], "can_bus": [18], "timestamp": [1], "time_step": [1]}
SOURCES = ("images", "points", "state", *MATRIX_SHAPES, *VECTOR_SHAPES)


def is_per_view(source: str) -> bool:
    return source in MATRIX_SHAPES and source.partition(".")[0] not in CAR_POSES


def is_constant(value: Any) -> bool:
    return isinstance(value, (int, float)) or is_list(value, is_constant)


def is_entry(value: Any) -> bool:
    """As opposed to a list or a dict of entries."""
    return "from" in value or "constant" in value if isinstance(value, dict) else not isinstance(value, list)


def place_of(path: Path) -> str:
    return "card.arguments" + "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path)


def entries(card: Mapping[str, Any]) -> dict[Path, dict[str, Any]]:
    found = leaves(card.get("arguments", ["images"]), is_entry)
    return {path: entry if isinstance(entry, dict) else {"from": entry} for path, entry in found}


def sources(card: Mapping[str, Any]) -> dict[Path, str]:
    """Where each tensor comes from: one of SOURCES, or "constant"."""
    return {path: entry.get("from", "constant") for path, entry in entries(card).items()}


def path_of_images(card: Mapping[str, Any]) -> Path:
    return next(path for path, source in sources(card).items() if source == "images")


OUTPUT_NAME = must_be("an output's index or key", lambda value: is_whole(value) or is_text(value))
STATE = section(
    **{"from": one_of("state")},
    output=OUTPUT_NAME,
    shape=must_be("a list of sizes above 0", lambda value: is_list(value, lambda size: is_whole(size, 1))),
)
CONSTANT = section(
    constant=must_be("a number or nested lists of numbers", is_constant),
    shape=must_be("a list of sizes", lambda value: is_list(value, is_whole)),
    dtype=one_of("float32", "int64", "bool"),
)
FROM_SCENE = section(
    **{"from": one_of(*SOURCES)}, columns=must_be("3, 4 or 5", lambda value: is_whole(value, 3) and value <= 5)
)


def check_entry(entry: Any, path: Path) -> None:
    place = place_of(path)
    if not is_entry(entry):
        if not entry:
            raise CardError(f"{place} is empty; a list or a dict needs one or more entries")
        for key, part in parts_of(entry).items():
            if is_text(key) and re.fullmatch("[0-9]*|-", key):
                raise CardError(f"{place} has the key {key!r}; a key cannot be empty, all digits or '-'")
            check_entry(part, (*path, key))
    elif entry == "state" or (isinstance(entry, dict) and entry.get("from") == "state"):
        if entry == "state" or "output" not in entry:
            raise CardError(f"{place} must say which output it carries on, as in {{'from': 'state', 'output': 'bev'}}")
        STATE(entry, place)
    elif not isinstance(entry, dict):
        must_be("a source's name, or a dict with the key 'from' or 'constant'", is_text)(entry, place)
        one_of(*SOURCES)(entry, place)
    elif "constant" in entry:
        CONSTANT(entry, place)
    else:
        FROM_SCENE(entry, place)
        if "columns" in entry and entry["from"] != "points":
            raise CardError(f"{place} has 'columns', which only points have")


def check_arguments(given: Any, place: str) -> None:
    must_be("a list", lambda value: isinstance(value, list))(given, place)
    check_entry(given, ())
    if list(sources({"arguments": given}).values()).count("images") != 1:
        raise CardError(f"{place} must name 'images' exactly once")
