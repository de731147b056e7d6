"""A model's outputs as a flat list of tensors, and whether the card describes them."""

from __future__ import annotations

import dataclasses
from typing import Any, Iterator, Mapping

from torch import Tensor

from .card import Card, suggestion
from .errors import CardError, ExportError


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


def pick(card: Card, output: Any, role: str = "logits") -> Tensor:
    """The output that the card names as "logits" or "boxes"."""
    flat = flattened(output)
    tensors = [tensor for _, tensor in named_tensors(flat)]
    name = card.get("output", {}).get(role, 0 if role == "logits" else 1)
    if isinstance(name, int):
        if name >= len(tensors):
            raise CardError(f"card.output.{role} is {name}, but the model's last output is number {len(tensors) - 1}")
        return tensors[name]
    if not isinstance(flat, dict):
        raise CardError(f"card.output.{role} is the key {name!r}, but the model returns no dict; give an index")
    if name not in flat:
        raise CardError(f"card.output.{role} is {name!r}, which the model does not return; {suggestion(name, flat)}")
    return flat[name]


def match_outputs(card: Card, output: Any) -> None:
    """Raises CardError unless the card fits what the model returned. Reads shapes only."""
    described, logits = card.get("output", {}), pick(card, output)
    kind, shape = described.get("kind"), list(logits.shape)
    if not logits.is_floating_point():
        raise CardError(
            f"the output is {logits.dtype}, which has no gradient; return logits, or set card.output.logits"
        )
    if kind == "loss" and logits.numel() != 1:
        raise CardError(f"card.output.kind is 'loss', but the output is {shape}, not one number")
    if kind == "loss" or not shape:
        return
    if kind == "boxes":
        boxes = list(pick(card, output, "boxes").shape)
        if len(boxes) < 3 or boxes[-1] != 4:
            raise CardError(f"the boxes are {boxes}, not [views, queries, 4]; set card.output.boxes")
    if not {"classes", "colours", "class_axis", "empty_class"} & set(described):
        return
    axis = described.get("class_axis", -1 if kind == "boxes" else 1)
    if not -len(shape) <= axis < len(shape):
        raise CardError(f"the logits are {shape}, and have no axis {axis}; set card.output.class_axis")
    # A detector's last class, "no object", needs no name.
    unnamed = 1 if kind == "boxes" and "threshold" not in described else 0
    for key in ("classes", "colours"):
        if key in described and len(described[key]) not in (shape[axis], shape[axis] - unnamed):
            raise CardError(
                f"card.output.{key} has {len(described[key])} entries, but the logits {shape} have {shape[axis]} "
                f"classes on axis {axis}; mend the list or card.output.class_axis"
            )
    if described.get("empty_class", 0) >= shape[axis]:
        raise CardError(f"card.output.empty_class is {described['empty_class']}, but there are {shape[axis]} classes")
