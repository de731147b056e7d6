"""A model's outputs as a flat list of tensors, and whether the card describes them."""

from __future__ import annotations

import dataclasses
from typing import Any, Iterator, Mapping, NamedTuple

import torch
from torch import Tensor

from .card import Card
from .errors import CardError, ExportError
from .rules import suggestion
from .sources import entries, place_of

CENTERPOINT_MAPS = {"reg": 2, "height": 1, "dim": 3, "rot": 2}  # Their channels. Some heads have no "vel".


class Head(NamedTuple):
    """The card's "output", or one of its "heads"."""

    described: Card
    number: int | None = None

    @property
    def place(self) -> str:
        return "card.output" if self.number is None else f"card.heads[{self.number}]"


def heads_of(card: Card) -> list[Head]:
    return [Head(head, number) for number, head in enumerate(card.get("heads", ()))] or [Head(card.get("output", {}))]


def fields_of(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return value
    return vars(value) if dataclasses.is_dataclass(value) else None


def named_tensors(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Tensor]]:
    """Depth first, with names like "aux.0.logits". Whatever is not a tensor is left out."""
    fields = fields_of(value)
    if isinstance(value, Tensor):
        yield ".".join(path), value
    elif fields is not None or isinstance(value, (tuple, list)):
        for key, part in enumerate(value) if fields is None else fields.items():
            yield from named_tensors(part, (*path, str(key)))


def flattened(output: Any) -> Tensor | tuple[Tensor, ...] | dict[str, Tensor]:
    """A tensor, or a plain tuple or dict of tensors: all that both formats can hold without the model's classes."""
    tensors = dict(named_tensors(output))
    if not tensors:
        raise ExportError(f"the model returns a {type(output).__name__} with no tensor in it; return its logits")
    if isinstance(output, Tensor):
        return output
    return tuple(tensors.values()) if all(name.replace(".", "").isdecimal() for name in tensors) else tensors


def pick(head: Head, output: Any, role: str = "logits") -> Tensor:
    """The output that the head names as "logits" or "boxes"."""
    flat, place = flattened(output), f"{head.place}.{role}"
    heatmaps = heatmaps_in(head, flat)
    if role == "logits" and heatmaps:
        return torch.cat([output_named(flat, name, place) for name in heatmaps], dim=1)
    name = head.described.get(role, 0 if role == "logits" else 1)
    if role == "logits" and role not in head.described and head.number is not None:
        name = head.described["name"] if isinstance(flat, dict) else head.number
        place += ", by default,"
    return output_named(flat, name, place)


def heatmaps_in(head: Head, flat: Any) -> list[str]:
    """The names of a CenterPoint head's heatmaps, one for each task, if it returns its maps by name."""
    if head.described.get("code") != "centerpoint" or "boxes" in head.described or not isinstance(flat, dict):
        return []
    return [name for name in flat if name.endswith("heatmap")]


def output_named(flat: Any, name: int | str, place: str) -> Tensor:
    if isinstance(name, int):
        tensors = [tensor for _, tensor in named_tensors(flat)]
        if name >= len(tensors):
            raise CardError(f"{place} is {name}, but the model's last output is number {len(tensors) - 1}")
        return tensors[name]
    if not isinstance(flat, dict):
        raise CardError(f"{place} is the key {name!r}, but the model returns no dict; give an index")
    if name not in flat:
        raise CardError(f"{place} is {name!r}, which the model does not return; {suggestion(name, flat)}")
    named: Tensor = flat[name]
    return named


def shape_of(tensor: Tensor) -> list[int]:
    """The tracer's sizes are tensors. Those of torch.export are left alone, since int() would fix a free one."""
    return [int(size) if isinstance(size, Tensor) else size for size in tensor.shape]


def match_outputs(card: Card, output: Any, views: int) -> None:
    """Raises CardError unless the card fits what the model returned. Reads shapes only."""
    for head in heads_of(card):
        match_head(head, output, views)
    for path, entry in entries(card).items():
        if entry.get("from") == "state":
            shape = shape_of(output_named(flattened(output), entry["output"], f"{place_of(path)}.output"))
            if shape != entry["shape"]:
                raise CardError(
                    f"{place_of(path)} is {entry['shape']}, but the output {entry['output']!r} that it carries on is "
                    f"{shape}; return the state in the shape that the model takes it in"
                )


def match_head(head: Head, output: Any, views: int) -> None:
    logits, place = pick(head, output), head.place
    kind, shape = head.described.get("kind"), shape_of(logits)
    if not logits.is_floating_point():
        raise CardError(f"the output is {logits.dtype}, which has no gradient; return logits, or set {place}.logits")
    misfit = f"{place}.kind is {kind!r}, but the output is {shape}, not"
    if kind == "loss" and logits.numel() != 1:
        raise CardError(f"{misfit} one number")
    if kind == "depth" and shape[:-2] not in ([views], [views, 1], [1, views], [1, views, 1]):
        raise CardError(f"{misfit} [{views}, H, W], [{views}, 1, H, W], [1, {views}, H, W] or [1, {views}, 1, H, W]")
    if kind == "trajectory" and (len(shape) < 2 or shape[-1] < 2 or any(size != 1 for size in shape[:-2])):
        raise CardError(f"{misfit} [steps, 2 or more], which may follow axes of 1")
    if kind in ("loss", "depth", "trajectory") or not shape:
        return
    if kind == "boxes3d":
        match_boxes3d(head, output, shape)
    elif kind == "boxes" and head.described.get("code", "detr") != "detr":
        # A dense head has many layouts, which Blindspot tells apart as it opens the file.
        for role in {"boxes", "anchors"} & set(head.described):
            pick(head, output, role)
        return
    elif kind == "boxes":
        boxes = shape_of(pick(head, output, "boxes"))
        if len(boxes) < 3 or boxes[-1] != 4:
            raise CardError(f"the boxes are {boxes}, not [views, queries, 4]; set {place}.boxes")
    if {"classes", "colours", "class_axis", "empty_class"} & set(head.described):
        match_classes(head, shape, views)


def match_boxes3d(head: Head, output: Any, logits: list[int]) -> None:
    flat, is_dense = flattened(output), head.described.get("code") == "centerpoint"
    if (len(logits) != 4 or logits[0] != 1) if is_dense else (len(logits) not in (3, 4) or logits[-3] != 1):
        wanted = "[1, classes, rows, columns]" if is_dense else "[1, queries, classes]"
        raise CardError(f"the logits are {logits}, not {wanted}; set {head.place}.logits or its code")
    heatmaps = heatmaps_in(head, flat)
    for heatmap in heatmaps:
        for ending, channels in CENTERPOINT_MAPS.items():
            name, needed = heatmap[: -len("heatmap")] + ending, [1, channels, *logits[2:]]
            shape = shape_of(output_named(flat, name, f"the map beside {heatmap!r}"))
            if shape != needed:
                raise CardError(f"the output {name!r} is {shape}, not {needed}")
    if not heatmaps:
        # A code may lack the velocity, and Sparse4D's has one number more.
        shapes = [[1, n, *logits[2:]] for n in (10, 8)] if is_dense else [[*logits[:-1], n] for n in (10, 8, 11)]
        boxes = shape_of(pick(head, output, "boxes"))
        if boxes not in shapes:
            raise CardError(f"the boxes are {boxes}, not {shapes[0]}; set {head.place}.boxes")


def class_axis(described: Card, shape: list[int], views: int) -> int | None:
    """None for a mask of one class, which needs no such axis."""
    if "class_axis" in described:
        return int(described["class_axis"])
    if described.get("activation") == "sigmoid" and len(shape) == 3:
        return None
    if described.get("kind") in ("boxes", "boxes3d"):
        return 1 if described.get("code") == "centerpoint" else -1
    may_be_per_view = len(shape) == 5 and shape[:2] == [1, views] and not {"kind", "grid"} & set(described)
    return 2 if may_be_per_view and len(described.get("classes", described.get("colours", ()))) != views else 1


def match_classes(head: Head, shape: list[int], views: int) -> None:
    described, place = head.described, head.place
    axis = class_axis(described, shape, views)
    if axis is not None and not -len(shape) <= axis < len(shape):
        raise CardError(f"the logits are {shape}, and have no axis {axis}; set {place}.class_axis")
    count = 1 if axis is None else shape[axis]
    # A detector's last class, "no object", needs no name.
    unnamed = 1 if described.get("kind") == "boxes" and "threshold" not in described else 0
    for key in ("classes", "colours"):
        if key in described and len(described[key]) not in (count, count - unnamed):
            found = "are masks of one class" if axis is None else f"have {count} classes on axis {axis}"
            raise CardError(
                f"{place}.{key} has {len(described[key])} entries, but the logits {shape} {found}; "
                f"mend the list or {place}.class_axis"
            )
    if described.get("empty_class", 0) >= count:
        raise CardError(f"{place}.empty_class is {described['empty_class']}, but there are {count} classes")
