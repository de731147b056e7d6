"""The keys of a model card, and the values that each takes."""

from __future__ import annotations

import difflib
import json
import re
from typing import Any, Callable, Iterable, Mapping

from .errors import CardError

Card = Mapping[str, Any]
Rule = Callable[[Any, str], None]

RECORD = "blindspot.json"
MATRIX_SIDES = {"lidar2img": 4, "ego2img": 4, "intrinsics": 3, "lidar2cam": 4, "cam2lidar": 4, "cam2ego": 4}
SOURCES = ("images", *MATRIX_SIDES, "lidar2ego", "points")


def suggestion(word: object, known: Iterable[str]) -> str:
    names = list(known)
    close = difflib.get_close_matches(str(word).lower(), names, n=1)
    return f"did you mean {close[0]!r}?" if close else "choose from " + ", ".join(names)


def is_whole(value: Any, least: int = 0) -> bool:
    return type(value) is int and value >= least


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def is_text(value: Any) -> bool:
    return isinstance(value, str)


def is_list(value: Any, test: Callable[[Any], bool], length: int | None = None) -> bool:
    return isinstance(value, list) and all(map(test, value)) and length in (None, len(value))


def is_size(value: Any) -> bool:
    return is_list(value, lambda side: is_whole(side, 1), 2)


def is_crop(value: Any) -> bool:
    return is_size(value) or (is_list(value, is_whole, 4) and is_size(value[2:]))


def is_range(value: Any) -> bool:
    return is_list(value, is_number, 6) and all(low < high for low, high in zip(value, value[3:]))


def is_axes(value: Any) -> bool:
    return is_text(value) and sorted(value) in (["x", "y"], ["x", "y", "z"])


def is_colour(value: Any) -> bool:
    return is_text(value) and re.fullmatch("#[0-9a-fA-F]{6}", value) is not None


def are_cameras(value: Any) -> bool:
    """Their names become file names, and entries of lists on the command line."""
    if not is_list(value, is_text) or not 0 < len(set(value)) == len(value):
        return False
    return all(re.fullmatch(r"(?!\.)[^/\\,:\0]+", name) for name in value)


def is_constant(value: Any) -> bool:
    return isinstance(value, (int, float)) or is_list(value, is_constant)


def must_be(description: str, test: Callable[[Any], bool]) -> Rule:
    def rule(value: Any, place: str) -> None:
        if not test(value):
            raise CardError(f"{place} must be {description}, not {json.dumps(value)[:80]}")

    return rule


def one_of(*words: str) -> Rule:
    def rule(value: Any, place: str) -> None:
        if value not in words:
            raise CardError(f"{place} cannot be {value!r}; {suggestion(value, words)}")

    return rule


def section(**rules: Rule) -> Rule:
    def rule(value: Any, place: str) -> None:
        must_be("a dict", lambda given: isinstance(given, dict))(value, place)
        for key, entry in value.items():
            if key not in rules:
                raise CardError(f"{place} has an unknown key {key!r}; {suggestion(key, rules)}")
            rules[key](entry, f"{place}.{key}")

    return rule


TEXT = must_be("text", is_text)
FLAG = must_be("true or false", lambda value: isinstance(value, bool))
INTEGER = must_be("a whole number", lambda value: type(value) is int)
POSITIVE = must_be("a number above 0", lambda value: is_number(value) and value > 0)
NAMES = must_be("a list of names", lambda value: is_list(value, is_text))
OUTPUT_NAME = must_be("an output's index or key", lambda value: is_whole(value) or is_text(value))

CONSTANT = section(
    constant=must_be("a number or nested lists of numbers", is_constant),
    shape=must_be("a list of sizes", lambda value: is_list(value, is_whole)),
    dtype=one_of("float32", "int64", "bool"),
)
FROM_SCENE = section(
    **{"from": one_of(*SOURCES)}, columns=must_be("3, 4 or 5", lambda value: is_whole(value, 3) and value <= 5)
)


def check_arguments(entries: Any, place: str) -> None:
    must_be("a list", lambda value: isinstance(value, list))(entries, place)
    for index, entry in enumerate(entries):
        here = f"{place}[{index}]"
        if not isinstance(entry, dict):
            one_of(*SOURCES)(entry, here)
        elif "constant" in entry:
            CONSTANT(entry, here)
        elif "from" in entry:
            FROM_SCENE(entry, here)
            if "columns" in entry and entry["from"] != "points":
                raise CardError(f"{here} has 'columns', which only points have")
        else:
            raise CardError(f"{here} needs the key 'from' or 'constant', and has {list(entry)}")
    if sources({"arguments": entries}).count("images") != 1:
        raise CardError(f"{place} must name 'images' exactly once")


CARD = section(
    name=TEXT,
    note=TEXT,
    cameras=must_be("a list of different names without / \\ , or :", are_cameras),
    input=section(
        resize=must_be("[height, width] or the shorter side", lambda value: is_size(value) or is_whole(value, 1)),
        antialias=FLAG,
        crop=must_be("[height, width] or [top, left, height, width]", is_crop),
        channels=one_of("rgb", "bgr"),
        scale=POSITIVE,
        mean=must_be("three numbers", lambda value: is_list(value, is_number, 3)),
        std=must_be("three numbers above 0", lambda value: is_list(value, is_number, 3) and min(value) > 0),
        pad_to=must_be("[height, width]", is_size),
        layout=one_of("channels-first", "channels-last"),
        batch_axis=FLAG,
    ),
    arguments=check_arguments,
    output=section(
        kind=one_of("birds-eye", "boxes", "points", "loss", "features"),
        logits=OUTPUT_NAME,
        boxes=OUTPUT_NAME,
        class_axis=INTEGER,
        scores=one_of("logits", "softmax", "sigmoid"),
        threshold=must_be("a number between 0 and 1", lambda value: is_number(value) and 0 < value < 1),
        grid=section(
            frame=one_of("lidar", "ego"),
            axes=must_be("x, y and perhaps z in some order, such as 'xyz' or 'yx'", is_axes),
            range=must_be("[xmin, ymin, zmin, xmax, ymax, zmax], each minimum below its maximum", is_range),
        ),
        metres_per_cell=POSITIVE,
        classes=NAMES,
        colours=must_be("a list of colours like '#ff8000'", lambda value: is_list(value, is_colour)),
        empty_class=must_be("a class's index", is_whole),
        ignored_label=INTEGER,
    ),
)


def sources(card: Card) -> list[str]:
    """Where each argument comes from: one of SOURCES, or "constant"."""
    entries = card.get("arguments", ["images"])
    return [entry.get("from", "constant") if isinstance(entry, dict) else entry for entry in entries]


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
    return copy
