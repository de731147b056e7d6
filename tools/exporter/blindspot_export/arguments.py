"""The example arguments: whether the card describes them."""

from __future__ import annotations

from typing import Any, Sequence

import torch
from torch import Tensor

from .card import MATRIX_SIDES, Card, sources
from .errors import CardError, ExportError


def as_tensors(example_args: Tensor | Sequence[Tensor]) -> tuple[Tensor, ...]:
    given = tuple(example_args) if isinstance(example_args, (tuple, list)) else (example_args,)
    for index, argument in enumerate(given):
        if not isinstance(argument, Tensor):
            raise ExportError(
                f"example argument {index} is a {type(argument).__name__}, and Blindspot passes only tensors; "
                "export a small wrapper whose forward() takes tensors and builds the rest"
            )
    return tuple(argument for argument in given if isinstance(argument, Tensor))


def fresh(arguments: Sequence[Tensor]) -> tuple[Tensor, ...]:
    """Copies, since a model may overwrite its inputs."""
    return tuple(argument.detach().clone() for argument in arguments)


def is_double(tensor: Tensor) -> bool:
    return tensor.dtype == torch.float64


def is_channels_last(card: Card) -> bool:
    return bool(card.get("input", {}).get("layout") == "channels-last")


def count_views(card: Card, images: Tensor) -> int:
    """Raises CardError unless the card's input steps can end in such a tensor."""
    steps, shape = card.get("input", {}), list(images.shape)
    if not images.is_floating_point():
        raise CardError(f"the example images are {images.dtype}, which has no gradient; pass floating-point images")
    ranks = {True: (5,), False: (4,), None: (4, 5)}[steps.get("batch_axis")]
    if len(shape) not in ranks or shape[:-4] not in ([], [1]):
        view = "height, width, 3" if is_channels_last(card) else "3, height, width"
        wanted = " or ".join(f"[{'1, ' * (rank - 4)}views, {view}]" for rank in ranks)
        raise CardError(f"the example images are {shape}, where the card asks for {wanted}")
    channels, size = (shape[-1], shape[-3:-1]) if is_channels_last(card) else (shape[-3], shape[-2:])
    if channels != 3:
        other = "channels-first" if is_channels_last(card) else "channels-last"
        mend = f"set card.input.layout to {other!r}" if 3 in (shape[-1], shape[-3]) else "Blindspot passes three"
        raise CardError(f"the example images are {shape}, which the card reads as {channels} channels; {mend}")

    sizes = [(key, steps[key][-2:]) for key in ("resize", "crop", "pad_to") if isinstance(steps.get(key), list)]
    if sizes and sizes[-1][1] != size:
        raise CardError(f"card.input.{sizes[-1][0]} makes images of {sizes[-1][1]}, but the example's are {size}")
    if len(sizes) > 1 and sizes[-1][0] == "pad_to" and any(a > b for a, b in zip(sizes[-2][1], size)):
        raise CardError(f"card.input.pad_to, {size}, is smaller than its {sizes[-2][0]}, {sizes[-2][1]}")
    if len(card.get("cameras", ())) not in (0, shape[-4]):
        raise CardError(f"card.cameras names {len(card['cameras'])} cameras, but the example has {shape[-4]} views")
    return shape[-4]


def match_arguments(card: Card, arguments: Sequence[Tensor]) -> None:
    """Raises CardError unless Blindspot, following the card, would pass tensors shaped like these."""
    names = sources(card)
    if len(names) != len(arguments):
        raise CardError(
            f"there are {len(arguments)} example arguments, but card.arguments is {names}; give it one entry for each"
        )
    views = count_views(card, arguments[names.index("images")])
    batch = [1] if card.get("input", {}).get("batch_axis") else []
    for index, (name, argument) in enumerate(zip(names, arguments)):
        if name == "images":
            continue
        entry = card["arguments"][index] if isinstance(card["arguments"][index], dict) else {}
        if name == "constant":
            wanted = constant_shape(entry, index)
        elif name == "points":
            wanted = [*batch, argument.shape[-2] if argument.dim() > 1 else 1, entry.get("columns", 3)]
        elif name == "lidar2ego":
            wanted = [*batch, 4, 4]
        else:
            wanted = [*batch, views, MATRIX_SIDES[name], MATRIX_SIDES[name]]
        if list(argument.shape) != wanted:
            mend = "; set card.input.batch_axis to true" if list(argument.shape[1:]) == wanted and not batch else ""
            raise CardError(f"example argument {index} ({name}) is {list(argument.shape)}, not {wanted}{mend}")
        if name == "points" and wanted[-2] < 3:
            raise CardError("the example needs three or more points, or PyTorch takes their number for fixed")


def describe_for_torchscript(card: dict[str, Any], arguments: Sequence[Tensor]) -> None:
    """TorchScript records neither its arguments' axes nor their types, so the card must, or they must be the usual."""
    names = sources(card)
    if len(names) != len(arguments):
        return
    images = arguments[names.index("images")]
    if images.dim() == 5:
        card.setdefault("input", {}).setdefault("batch_axis", True)
    for index, (name, argument) in enumerate(zip(names, arguments)):
        if name == "constant" and argument.dtype in (torch.int64, torch.bool):
            card["arguments"][index].setdefault("dtype", "bool" if argument.dtype == torch.bool else "int64")
        elif name != "images" and (not argument.is_floating_point() or is_double(argument) != is_double(images)):
            raise CardError(f"example argument {index} ({name}) is {argument.dtype}; pass it as the images' type")


def constant_shape(entry: Card, index: int) -> list[int]:
    try:
        values = torch.tensor(entry["constant"])
    except (TypeError, ValueError) as error:
        raise CardError(f"card.arguments[{index}].constant has rows of different lengths") from error
    shape = list(entry.get("shape", values.shape))
    if values.numel() not in (1, torch.Size(shape).numel()):
        raise CardError(f"card.arguments[{index}] has {values.numel()} numbers, which do not fill the shape {shape}")
    return shape
