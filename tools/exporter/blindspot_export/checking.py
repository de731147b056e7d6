"""Compares an exported file with the model that it came from."""

from __future__ import annotations

import math
import warnings
from contextlib import nullcontext
from typing import NamedTuple, Sequence

import torch
from torch import Tensor, nn

from .arguments import fresh
from .borrowing import borrowed
from .card import Card, sources
from .custom_backward import custom_functions, watching
from .errors import CheckError
from .outputs import match_outputs, named_tensors, pick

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
    gradient: Tensor | None
    custom_backward: set[str]


def evaluate(
    model: nn.Module, arguments: Sequence[Tensor], card: Card, with_gradient: bool, watch: bool = False
) -> Result:
    """The gradient is that of a fixed random sum of the logits, so that every one of them counts.

    In place of the gradient, `watch` finds the custom backward()s and hooks that it would go through.
    """
    inputs = list(fresh(arguments))
    index = sources(card).index("images")
    pixels = inputs[index].requires_grad_(with_gradient or watch)
    unfused = torch.jit.optimized_execution(False)  # type: ignore[attr-defined]
    custom: set[str] = set()
    with borrowed(model), torch.set_grad_enabled(pixels.requires_grad), unfused:
        inputs[index] = pixels.clone()
        with watching(model, custom) if watch else nullcontext():
            output = model(*inputs)
        match_outputs(card, output)
        logits = pick(card, output)
        if watch:
            custom |= custom_functions(logits)
        elif logits.requires_grad:
            weights = torch.randn(logits.shape, generator=torch.Generator().manual_seed(0))
            # Not autograd.grad(), which re-entrant checkpoints refuse.
            logits.backward(weights.to(logits))
        outputs = [tensor.detach().clone() for _, tensor in named_tensors(output)]
    if not with_gradient:
        return Result(outputs, None, custom)
    return Result(outputs, torch.zeros_like(pixels) if pixels.grad is None else pixels.grad, custom)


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


def compare(actual: Result, expected: Result) -> tuple[float, float | None]:
    """The largest error of an output, and the gradient's. Raises CheckError if rounding cannot explain them."""
    if len(actual.outputs) != len(expected.outputs):
        raise CheckError(f"the file has {len(actual.outputs)} outputs, the model {len(expected.outputs)}. {BAKED_IN}")
    is_half = any(output.dtype in (torch.float16, torch.bfloat16) for output in expected.outputs)
    for_outputs, for_gradient = HALF_PRECISION_TOLERANCES if is_half else TOLERANCES
    errors = [relative_error(*pair) for pair in zip(actual.outputs, expected.outputs)]
    if max(errors) > for_outputs:
        raise CheckError(
            f"on another frame, the file's output {errors.index(max(errors))} differs from the model's by "
            f"{max(errors):.2g} of its size. {BAKED_IN}"
        )
    if expected.custom_backward:
        raise CheckError(
            f"the model's gradient goes through {', '.join(sorted(expected.custom_backward))}, and only the check "
            f"'gradient' can tell whether the file's is the same. {LOST_BACKWARD}"
        )
    if actual.gradient is None or expected.gradient is None:
        return max(errors), None
    gradient_error = relative_error(actual.gradient, expected.gradient)
    if gradient_error > for_gradient:
        raise CheckError(
            f"the file's image gradient differs from the model's by {gradient_error:.2g} of its size. {LOST_BACKWARD}"
        )
    if not expected.gradient.isfinite().all():
        warnings.warn("the model's image gradient is not finite, so an attack on it will fail", stacklevel=4)
    elif not expected.gradient.any():
        warnings.warn("the model's image gradient is zero; look for no_grad, detach() or rounding", stacklevel=4)
    return max(errors), gradient_error


def warn_of_unread(card: Card, is_read: Sequence[bool]) -> None:
    """A model that has cached what it computed from an argument agrees with its file on every frame."""
    for index, (name, read) in enumerate(zip(sources(card), is_read)):
        if not read and name not in ("images", "constant"):
            warnings.warn(
                f"the file never reads argument {index} ({name}). If the model has kept what it computed from an "
                "earlier one, that is baked in; clear its cache and export it again",
                stacklevel=3,
            )
