"""Arguments for the check, which share no number with the example's, so that whatever an export has baked in shows."""

from __future__ import annotations

from typing import Sequence

import torch
from torch import Tensor

from .arguments import is_channels_last
from .card import MATRIX_SIDES, Card, sources


def another_frame(card: Card, arguments: Sequence[Tensor]) -> list[Tensor]:
    generator = torch.Generator().manual_seed(0xB11D)
    changed = []
    for index, (name, argument) in enumerate(zip(sources(card), arguments)):
        if name == "images":
            other = other_images(card, argument, generator)
        elif name == "points":
            other = other_points(argument.detach().cpu().double(), generator)
        elif name == "constant":  # Blindspot passes the card's values, whatever the example's were.
            values = torch.tensor(card["arguments"][index]["constant"], dtype=torch.float64)
            other = values.flatten().expand(argument.numel()).reshape(argument.shape)
        else:
            other = other_matrices(name, argument.detach().cpu().double(), generator)
        changed.append(other.to(argument).contiguous())
    return changed


def between(low: float, high: float, shape: Sequence[int], generator: torch.Generator) -> Tensor:
    return torch.empty(tuple(shape), dtype=torch.float64).uniform_(low, high, generator=generator)


def other_images(card: Card, like: Tensor, generator: torch.Generator) -> Tensor:
    """Noise that does not fill [0, 1]: an example is often noise that does, with the same mean and extremes."""
    steps = card.get("input", {})
    per_channel = (3,) if is_channels_last(card) else (3, 1, 1)
    mean = torch.tensor(steps.get("mean", [0, 0, 0])).view(per_channel)
    deviation = torch.tensor(steps.get("std", [1, 1, 1])).view(per_channel)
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


def other_matrices(name: str, matrices: Tensor, generator: torch.Generator) -> Tensor:
    """Each camera takes its neighbour's place, moves, and gets another lens. A pose stays a rotation and a shift."""
    if name in MATRIX_SIDES:
        matrices = matrices.roll(1, -3)
    each, side = matrices.shape[:-2], matrices.shape[-1]
    identity = torch.eye(side, dtype=torch.float64)
    if not matrices.any():
        matrices = matrices + identity
    if name != "intrinsics":
        turn = between(0.05, 0.15, (*each, 3, 3), generator).triu(1)
        motion = identity.repeat(*each, 1, 1)
        motion[..., :3, :3] = torch.matrix_exp(turn - turn.transpose(-1, -2))
        motion[..., :3, 3] = between(0.2, 0.6, (*each, 3), generator)
        matrices = matrices @ motion
    if name in ("intrinsics", "lidar2img", "ego2img"):
        lens = identity.repeat(*each, 1, 1)
        lens[..., :2, :2] *= between(0.7, 0.9, (*each, 2, 1), generator)
        lens[..., :2, 2] = between(0.1, 0.3, (*each, 2), generator)
        matrices = lens @ matrices
    return matrices
