"""Tensors within lists, tuples and dicts."""

from __future__ import annotations

import copy
import dataclasses
from typing import Any, Callable, Iterator

from torch import Tensor


def items_of(nest: Any) -> list[tuple[Any, Any]]:
    if isinstance(nest, dict):
        return list(nest.items())
    return list(enumerate(nest)) if isinstance(nest, (list, tuple)) else []


def tensors_in(nest: Any) -> list[Tensor]:
    return [nest] if isinstance(nest, Tensor) else [found for _, part in items_of(nest) for found in tensors_in(part)]


def mapped(change: Callable[[Any], Any], nest: Any, leaf: type = Tensor, *, in_place: bool = False) -> Any:
    """Containers in which nothing changes stay the very same. With `in_place`, so do all lists and dicts."""
    if isinstance(nest, leaf):
        return change(nest)
    parts = [(key, part, mapped(change, part, leaf, in_place=in_place)) for key, part in items_of(nest)]
    if all(old is new for _, old, new in parts):
        return nest
    if isinstance(nest, tuple):
        values = [new for _, _, new in parts]
        return type(nest)(*values) if hasattr(nest, "_fields") else type(nest)(values)
    changed = nest if in_place else copy.copy(nest)
    for key, old, new in parts:
        if old is not new:
            changed[key] = new
    return changed


class Template:
    """A nest without its tensors, which can be filled with others."""

    class Gap:
        pass

    def __init__(self, nest: Any) -> None:
        self._nest = mapped(lambda _: Template.Gap(), nest)

    def filled(self, tensors: Any) -> Any:
        rest = iter(tensors)
        return mapped(lambda _: next(rest), self._nest, Template.Gap)


def named_tensors(output: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Tensor]]:
    """Under the names that a card knows them by, as in "aux.0"."""
    if isinstance(output, Tensor):
        yield ".".join(path), output
        return
    parts = items_of(output)
    if hasattr(output, "_fields"):
        parts = list(zip(output._fields, output))
    elif dataclasses.is_dataclass(output) and not parts:
        parts = [(field.name, getattr(output, field.name)) for field in dataclasses.fields(output)]
    for key, part in parts:
        yield from named_tensors(part, (*path, str(key)))


def nested(leaves: list[tuple[list[str], Any]]) -> Any:
    """From each leaf's keys and places. Keys that are all digits make a list."""
    if not leaves[0][0]:
        return leaves[0][1]
    keys = list(dict.fromkeys(path[0] for path, _ in leaves))
    parts = [nested([(path[1:], leaf) for path, leaf in leaves if path[0] == key]) for key in keys]
    return parts if keys[0].isdigit() else dict(zip(keys, parts))
