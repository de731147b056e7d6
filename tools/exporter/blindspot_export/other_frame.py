"""Arguments for the check, which share no number with the example's, so that whatever an export has baked in shows."""

from __future__ import annotations

from typing import Any, Sequence

import torch
from torch import Tensor

from .arguments import is_channels_last
from .card import Card
from .nesting import Arguments, Path, mapped
from .sources import POSES, PROJECTIONS, VECTOR_SHAPES, entries, is_per_view, sources

CAN_BUS_DIFFERENCES = (0, 1, 2, 17)  # The position and the heading, less those of the frame before.


def frames_to_check(card: Card, arguments: Arguments) -> list[Arguments]:
    """A model with history must also serve a scene's first frame, where it often takes another branch."""
    frame, names = another_frame(card, arguments), sources(card)
    if not {"state", "has_history"} & set(names.values()):
        return [frame]
    return [frame, tuple(mapped(lambda path, argument: without_history(names[path], argument), frame))]


def without_history(source: str, argument: Tensor) -> Tensor:
    if source in ("state", "has_history", "timestamp", "time_step"):
        return torch.zeros_like(argument)
    if source == "can_bus":
        return argument.index_fill(-1, torch.tensor(CAN_BUS_DIFFERENCES, device=argument.device), 0)
    if not source.startswith("previous2"):
        return argument
    if source.endswith("translation"):
        return torch.zeros_like(argument)
    return torch.eye(argument.shape[-1]).to(argument).expand_as(argument).contiguous()


def another_frame(card: Card, arguments: Arguments) -> Arguments:
    generator = torch.Generator().manual_seed(0xB11D)

    def change(path: Path, argument: Tensor) -> Tensor:
        name = sources(card)[path]
        if name == "images":
            other = other_images(card, argument, generator)
        elif name == "points":
            other = other_points(argument.detach().cpu().double(), generator)
        elif name == "constant":  # Blindspot passes the card's values, whatever the example's were.
            values = torch.tensor(entries(card)[path]["constant"], dtype=torch.float64)
            other = values.flatten().expand(argument.numel()).reshape(argument.shape)
        elif name == "state":
            other = argument.detach().cpu() / 2 + between(-1, 1, argument.shape, generator)
        elif name in VECTOR_SHAPES:
            other = other_motion(name, argument.detach().cpu().double(), generator)
        else:
            other = other_calibration(name, argument.detach().cpu().double(), generator)
        return other.to(argument).contiguous()

    return tuple(mapped(change, arguments))


def between(low: float, high: float, shape: Sequence[int], generator: torch.Generator) -> Tensor:
    return torch.empty(tuple(shape), dtype=torch.float64).uniform_(low, high, generator=generator)


def other_images(card: Card, like: Tensor, generator: torch.Generator) -> Tensor:
    """Noise that does not fill [0, 1]: an example is often noise that does, with the same mean and extremes."""
    steps = card.get("input", {})
    per_channel = (-1,) if is_channels_last(card) else (-1, 1, 1)
    mean = torch.tensor(steps.get("mean", 0)).view(per_channel)
    deviation = torch.tensor(steps.get("std", 1)).view(per_channel)
    per_view = (*like.shape[:-3], 1, 1, 1)
    pixels = torch.rand(like.shape, generator=generator)
    pixels.mul_(between(0.6, 0.7, per_view, generator).float()).add_(between(0.02, 0.08, per_view, generator).float())
    return pixels.mul_(steps.get("scale", 1)).sub_(mean).div_(deviation)


def other_points(points: Tensor, generator: torch.Generator) -> Tensor:
    """One fewer, and all drawn towards that one, which keeps them in whatever grid the example's were in."""
    first, rest = points[..., :1, :], points[..., 1:, :]
    moved = between(0, 1, rest.shape, generator) if (rest == first).all() else rest.lerp(first, 0.3)
    moved[..., 4:].floor_()  # A ring's number.
    return moved


def other_motion(source: str, given: Tensor, generator: torch.Generator) -> Tensor:
    """A frame with history, a little later. The car has moved and turned enough to change a map's cells."""
    if source == "has_history":
        return torch.ones_like(given)
    other = given + between(0.2, 0.6, given.shape, generator)
    if source == "can_bus":
        other[..., 17] += 10  # In degrees.
    return other


def other_calibration(source: str, given: Tensor, generator: torch.Generator) -> Tensor:
    """A 3x3 matrix or a translation changes as the 4x4 matrix around it would."""
    name, _, part = source.partition(".")
    block: tuple[Any, ...]
    if part == "translation":
        each, block = given.shape[:-1], (..., slice(3), 3)
    else:
        each, block = given.shape[:-2], (..., slice(given.shape[-1]), slice(given.shape[-1]))
    matrices = identities(each)
    if given.any():  # Zeros would stay zeros, and have no inverse.
        matrices[block] = given
    return other_matrices(name, matrices, generator)[block]


def identities(each: Sequence[int]) -> Tensor:
    return torch.eye(4, dtype=torch.float64).repeat(*each, 1, 1)


def other_matrices(name: str, matrices: Tensor, generator: torch.Generator) -> Tensor:
    """Each camera takes its neighbour's place, moves, and gets another lens. A pose stays a rotation and a shift."""
    if is_per_view(name):
        matrices = matrices.roll(1, -3)
    each = matrices.shape[:-2]
    if name in (*POSES, *PROJECTIONS):
        turn = between(0.05, 0.15, (*each, 3, 3), generator).triu(1)
        motion = identities(each)
        motion[..., :3, :3] = torch.matrix_exp(turn - turn.transpose(-1, -2))
        motion[..., :3, 3] = between(0.2, 0.6, (*each, 3), generator)
        matrices = matrices @ motion
    if name not in POSES:
        lens = identities(each)
        lens[..., :2, :2] *= between(0.7, 0.9, (*each, 2, 1), generator)
        shift = between(0.1, 0.3, (*each, 2), generator)
        if name == "source2img":  # A crop, which only moves pixels up and to the left.
            lens[..., :2, 3] = -shift
        else:
            lens[..., :2, 2] = shift
        matrices = lens @ matrices
    if name == "cam2first":  # On every rig, so a model may rely on it.
        matrices[..., 0, :, :] = identities(())
    return matrices
