"""Arguments in lists, tuples and dicts, where each is known by its path."""

from __future__ import annotations

from collections import OrderedDict
from typing import Any, Callable, Iterator, Tuple, Union

from torch import Tensor

Path = Tuple[Union[int, str], ...]
Arguments = Tuple[Any, ...]


def dotted(path: Path) -> str:
    return ".".join(map(str, path))


def parts_of(nest: Any) -> dict[Any, Any]:
    return nest if isinstance(nest, dict) else dict(enumerate(nest))


def leaves(nest: Any, is_leaf: Callable[[Any], bool], path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Depth first, which is also the order of an exported graph's inputs."""
    if is_leaf(nest):
        yield path, nest
    else:
        for key, part in parts_of(nest).items():
            yield from leaves(part, is_leaf, (*path, key))


def tensors_in(arguments: Arguments) -> dict[Path, Tensor]:
    return dict(leaves(arguments, lambda value: isinstance(value, Tensor)))


def mapped(change: Callable[[Path, Any], Tensor], nest: Any, path: Path = ()) -> Any:
    """The same structure, in new containers. A subclass counts as a leaf, since no file can hold it."""
    if type(nest) in (list, tuple):
        return type(nest)(mapped(change, part, (*path, index)) for index, part in enumerate(nest))
    if type(nest) in (dict, OrderedDict):
        return {key: mapped(change, part, (*path, key)) for key, part in nest.items()}
    return change(path, nest)
