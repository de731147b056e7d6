"""The example arguments: whether the card describes them."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from .card import Card, check_input
from .errors import CardError, ExportError
from .nesting import Arguments, Path, dotted, mapped, parts_of, tensors_in
from .sources import MATRIX_SHAPES, VECTOR_SHAPES, entries, is_entry, is_per_view, path_of_images, place_of, sources


def as_arguments(example_args: Any) -> Arguments:
    def require_tensor(path: Path, argument: Any) -> Tensor:
        if not isinstance(argument, Tensor):
            raise ExportError(
                f"example argument {dotted(path)} is a {type(argument).__name__}, and Blindspot passes only tensors, "
                "alone or in plain lists, tuples and dicts; export a small wrapper whose forward() builds the rest"
            )
        return argument

    given = tuple(example_args) if isinstance(example_args, (tuple, list)) else (example_args,)
    return tuple(mapped(require_tensor, given))


def fresh(arguments: Arguments) -> Arguments:
    """Copies, since a model may overwrite its inputs."""
    return tuple(mapped(lambda _, argument: argument.detach().clone(), arguments))


def images_in(card: Card, arguments: Arguments) -> Tensor:
    return tensors_in(arguments)[path_of_images(card)]


def fresh_from(pixels: Tensor, card: Card, arguments: Arguments) -> Arguments:
    """Copies as well, but the images are one of `pixels` that passes its gradient on to them."""
    images = path_of_images(card)
    return tuple(mapped(lambda path, argument: (pixels if path == images else argument.detach()).clone(), arguments))


def count_frames(card: Card) -> int:
    return int(card.get("input", {}).get("frames", 1))


def count_views(card: Card, arguments: Arguments) -> int:
    """Of one frame."""
    return images_in(card, arguments).shape[:-3].numel() // count_frames(card)


def has_frame_axis(card: Card, images: Tensor) -> bool:
    return count_frames(card) > 1 and list(images.shape[:-4]) in ([count_frames(card)], [1, count_frames(card)])


def is_double(tensor: Tensor) -> bool:
    return tensor.dtype == torch.float64


def is_channels_last(card: Card) -> bool:
    return bool(card.get("input", {}).get("layout") == "channels-last")


def match_structure(entry: Any, example: Any, path: Path = ()) -> None:
    name = f"example argument {dotted(path)}" if path else "example_args"
    wanted = "tensor" if is_entry(entry) else type(entry).__name__
    given = "tensor" if isinstance(example, Tensor) else type(example).__name__
    if given.replace("tuple", "list") != wanted:
        raise CardError(f"{name} is a {given}, where {place_of(path)} asks for a {wanted}")
    if is_entry(entry):
        return
    if isinstance(entry, dict) and set(entry) != set(example):
        raise CardError(f"{name} has the keys {list(example)}, but {place_of(path)} has {list(entry)}")
    if len(entry) != len(example):
        raise CardError(f"{name} is {len(example)} long, but {place_of(path)} is {entry}; give it one entry for each")
    for key, part in parts_of(entry).items():
        match_structure(part, example[key], (*path, key))


def describe_grey(card: dict[str, Any], images: Tensor) -> None:
    """One channel can mean nothing else, so the user need not say it."""
    if images.dim() > 3 and images.shape[-1 if is_channels_last(card) else -3] == 1:
        card.setdefault("input", {}).setdefault("channels", "grey")
        check_input(card["input"], "card.input")


def match_images(card: Card, images: Tensor) -> None:
    """Raises CardError unless the card's input steps can end in such a tensor."""
    steps, shape = card.get("input", {}), list(images.shape)
    if not images.is_floating_point():
        raise CardError(f"the example images are {images.dtype}, which has no gradient; pass floating-point images")
    colours = 1 if steps.get("channels") == "grey" else 3
    ranks = {True: (5,), False: (4,), None: (4, 5)}[steps.get("batch_axis")]
    if len(shape) not in ranks or shape[:-4] not in ([], [1]):
        view = f"height, width, {colours}" if is_channels_last(card) else f"{colours}, height, width"
        wanted = " or ".join(f"[{'1, ' * (rank - 4)}views, {view}]" for rank in ranks)
        raise CardError(f"the example images are {shape}, where the card asks for {wanted}")
    channels, size = (shape[-1], shape[-3:-1]) if is_channels_last(card) else (shape[-3], shape[-2:])
    if channels != colours:
        other = "channels-first" if is_channels_last(card) else "channels-last"
        mend = "Blindspot passes three, or one if card.input.channels is 'grey'"
        if channels not in (1, 3) and {1, 3} & {shape[-1], shape[-3]}:
            mend = f"set card.input.layout to {other!r}"
        raise CardError(f"the example images are {shape}, which the card reads as {channels} channels; {mend}")

    sizes = [(key, steps[key][-2:]) for key in ("resize", "crop", "pad_to") if isinstance(steps.get(key), list)]
    if sizes and sizes[-1][1] != size:
        raise CardError(f"card.input.{sizes[-1][0]} makes images of {sizes[-1][1]}, but the example's are {size}")
    if len(sizes) > 1 and sizes[-1][0] == "pad_to" and any(a > b for a, b in zip(sizes[-2][1], size)):
        raise CardError(f"card.input.pad_to, {size}, is smaller than its {sizes[-2][0]}, {sizes[-2][1]}")


def match_views(card: Card, images: int) -> None:
    frames, cameras = count_frames(card), len(card.get("cameras", ()))
    if images % frames:
        raise CardError(f"card.input.frames is {frames}, but the example's {images} images are no multiple of that")
    if cameras not in (0, images // frames):
        each = f" in each of its {frames} frames" if frames > 1 else ""
        raise CardError(f"card.cameras names {cameras} cameras, but the example has {images // frames} views{each}")


def match_arguments(card: Card, arguments: Arguments) -> None:
    """Raises CardError unless Blindspot, following the card, would pass tensors shaped like these."""
    pixels, described, names = images_in(card, arguments), entries(card), sources(card)
    match_images(card, pixels.flatten(-5, -4) if has_frame_axis(card, pixels) else pixels)
    match_views(card, pixels.shape[:-3].numel())
    by_view = pixels.shape[-5 if has_frame_axis(card, pixels) else -4 : -3]
    batch = [1] if card.get("input", {}).get("batch_axis") else []
    for path, argument in tensors_in(arguments).items():
        name, shape = names[path], list(argument.shape)
        if name == "images":
            continue
        if name == "constant":
            wanted = constant_shape(described[path], place_of(path))
        elif name == "state":
            wanted = described[path]["shape"]
        elif name in VECTOR_SHAPES:
            wanted = shape if shape == VECTOR_SHAPES[name] else [*batch, *VECTOR_SHAPES[name]]
        elif name == "points":
            wanted = [*batch, shape[-2] if len(shape) > 1 else 1, described[path].get("columns", 3)]
        else:
            wanted = [*batch, *(by_view if is_per_view(name) else []), *MATRIX_SHAPES[name]]
        if shape != wanted:
            mend = "; set card.input.batch_axis to true" if shape[1:] == wanted and not batch else ""
            raise CardError(f"example argument {dotted(path)} ({name}) is {shape}, not {wanted}{mend}")
        if name == "points" and wanted[-2] < 3:
            raise CardError("the example needs three or more points, or PyTorch takes their number for fixed")


def describe_states(card: dict[str, Any], arguments: Arguments) -> None:
    """A scene's first frame needs zeros of the state's shape, which the example shows."""
    for path, entry in entries(card).items():
        if entry.get("from") == "state":
            entry.setdefault("shape", list(tensors_in(arguments)[path].shape))


def describe_for_torchscript(card: dict[str, Any], arguments: Arguments) -> None:
    """TorchScript records neither its arguments' axes nor their types, so the card must, or they must be the usual."""
    images, names = images_in(card, arguments), sources(card)
    if has_frame_axis(card, images):
        raise CardError("TorchScript is given all frames' views on one axis; pass that, or choose the format 'pt2'")
    if images.dim() == 5:
        card.setdefault("input", {}).setdefault("batch_axis", True)
    for path, argument in tensors_in(arguments).items():
        name = names[path]
        if name == "constant" and argument.dtype in (torch.int64, torch.bool):
            entries(card)[path].setdefault("dtype", "bool" if argument.dtype == torch.bool else "int64")
        elif name != "images" and (not argument.is_floating_point() or is_double(argument) != is_double(images)):
            raise CardError(
                f"example argument {dotted(path)} ({name}) is {argument.dtype}; pass it as the images' type"
            )
        if name in VECTOR_SHAPES and argument.dim() == 1 and card.get("input", {}).get("batch_axis"):
            raise CardError(
                f"example argument {dotted(path)} ({name}) is {list(argument.shape)}, but with a batch axis "
                f"TorchScript is given {[1, *argument.shape]}; pass that, or choose the format 'pt2'"
            )


def constant_shape(entry: Card, place: str) -> list[int]:
    try:
        values = torch.tensor(entry["constant"])
    except (TypeError, ValueError) as error:
        raise CardError(f"{place}.constant has rows of different lengths") from error
    shape = list(entry.get("shape", values.shape))
    if values.numel() not in (1, torch.Size(shape).numel()):
        raise CardError(f"{place} has {values.numel()} numbers, which do not fill the shape {shape}")
    return shape
