"""Compares an exported file with the model that it came from."""

from __future__ import annotations

import math
import warnings
from contextlib import nullcontext
from typing import Container, NamedTuple

import torch
from torch import Tensor, nn

from .arguments import count_views, fresh_from, images_in
from .borrowing import borrowed
from .card import Card
from .custom_backward import custom_functions, watching
from .errors import CheckError
from .nesting import Arguments, Path, dotted
from .outputs import heads_of, match_outputs, named_tensors, pick
from .sources import sources

CHECKS = ("gradient", "outputs", "none")

# Relative L2 errors of the outputs and of the gradient, which is looser because rounding flips ReLUs near zero.
TOLERANCES = (1e-4, 1e-2)
HALF_PRECISION_TOLERANCES = (2e-2, 1e-1)

BAKED_IN = (
    "An export keeps the example's side of every branch, and whatever passes through Python numbers or NumPy; "
    "compute these with tensors, or export torch.jit.script(model)"
)
LOST_BACKWARD = (
    "An export can lose a custom backward(), a gradient hook or a no_grad region; write these with plain operators and "
    "detach(), and turn off activation checkpointing"
)


class Result(NamedTuple):
    outputs: list[Tensor]
    gradients: dict[str, Tensor]  # By what a message calls each.
    custom_backward: set[str]


def evaluate(model: nn.Module, arguments: Arguments, card: Card, with_gradient: bool, watch: bool = False) -> Result:
    """Each head has its own gradient, since in their sum a large one would hide a small one that is wrong.

    In place of the gradients, `watch` finds the custom backward()s and hooks that they would go through.
    """
    pixels = images_in(card, arguments).detach().requires_grad_(with_gradient or watch)
    unfused = torch.jit.optimized_execution(False)  # type: ignore[attr-defined]
    heads = heads_of(card)
    gradients: dict[str, Tensor] = {}
    custom: set[str] = set()
    with borrowed(model), torch.set_grad_enabled(pixels.requires_grad), unfused:
        inputs = fresh_from(pixels, card, arguments)
        with watching(model, custom) if watch else nullcontext():
            output = model(*inputs)
        match_outputs(card, output, count_views(card, arguments))
        for head in heads:
            logits = pick(head, output)
            if watch:
                custom |= custom_functions(logits)
            elif with_gradient:
                name = "image gradient" + ("" if head.number is None else f" of the head {head.described['name']!r}")
                gradients[name] = gradient_of(logits, pixels, keep_graph=head is not heads[-1])
        outputs = [tensor.detach().clone() for _, tensor in named_tensors(output)]
    return Result(outputs, gradients, custom)


def gradient_of(logits: Tensor, pixels: Tensor, keep_graph: bool) -> Tensor:
    """That of a fixed random sum of the logits, so that every one of them counts."""
    pixels.grad = None
    if logits.requires_grad:
        weights = torch.randn(logits.shape, generator=torch.Generator().manual_seed(0))
        # Not autograd.grad(), which re-entrant checkpoints refuse.
        logits.backward(weights.to(logits), retain_graph=keep_graph)
    return torch.zeros_like(pixels) if pixels.grad is None else pixels.grad


def relative_error(actual: Tensor, expected: Tensor) -> float:
    if actual.shape != expected.shape:
        return math.inf
    actual, expected = actual.double(), expected.double()
    agrees = (actual == expected) | (actual.isnan() & expected.isnan())
    difference = float((actual - expected).masked_fill_(agrees, 0).norm())
    if difference == 0:
        return 0.0
    size = float(expected.nan_to_num(0, 0, 0).norm())
    return difference / size if size > 0 and math.isfinite(difference) else math.inf


def compare(actual: Result, expected: Result, frame: str) -> tuple[float, float | None]:
    """The largest errors of an output and of a gradient. Raises CheckError if rounding cannot explain them."""
    if len(actual.outputs) != len(expected.outputs):
        raise CheckError(f"the file has {len(actual.outputs)} outputs, the model {len(expected.outputs)}. {BAKED_IN}")
    is_half = any(output.dtype in (torch.float16, torch.bfloat16) for output in expected.outputs)
    for_outputs, for_gradient = HALF_PRECISION_TOLERANCES if is_half else TOLERANCES
    errors = [relative_error(*pair) for pair in zip(actual.outputs, expected.outputs)]
    if max(errors) > for_outputs:
        raise CheckError(
            f"on {frame}, the file's output {errors.index(max(errors))} differs from the model's by "
            f"{max(errors):.2g} of its size. {BAKED_IN}"
        )
    if expected.custom_backward:
        raise CheckError(
            f"the model's gradient goes through {', '.join(sorted(expected.custom_backward))}, and only the check "
            f"'gradient' can tell whether the file's is the same. {LOST_BACKWARD}"
        )
    gradient_errors = []
    for name, gradient in expected.gradients.items():
        error = relative_error(actual.gradients[name], gradient)
        if error > for_gradient:
            raise CheckError(f"the file's {name} differs from the model's by {error:.2g} of its size. {LOST_BACKWARD}")
        if not gradient.isfinite().all():
            warnings.warn(f"the model's {name} is not finite, so an attack on it will fail", stacklevel=4)
        elif not gradient.any():
            warnings.warn(f"the model's {name} is zero; look for no_grad, detach() or rounding", stacklevel=4)
        gradient_errors.append(error)
    return max(errors), max(gradient_errors, default=None)


def warn_of_unread(card: Card, read: Container[Path]) -> None:
    """A model that has cached what it computed from an argument agrees with its file on every frame."""
    for path, name in sources(card).items():
        if path not in read and name not in ("images", "constant"):
            warnings.warn(
                f"the file never reads argument {dotted(path)} ({name}). If the model has kept what it computed from "
                "an earlier one, that is baked in; clear its cache and export it again",
                stacklevel=3,
            )
