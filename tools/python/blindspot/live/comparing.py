"""How closely a changed model must agree with the untouched one."""

from __future__ import annotations

import math
from typing import Any, Sequence

import numpy as np
import torch
from torch import Tensor

# Relative errors in L2, as the exporter has them. That of a gradient is looser, since rounding flips ReLUs near zero.
OUTPUT_TOLERANCE, TF32_TOLERANCE, GRADIENT_TOLERANCE = 1e-4, 1e-2, 1e-2


def relative_error(actual: Tensor, expected: Tensor) -> float:
    if actual.shape != expected.shape:
        return math.inf
    actual, expected = (one.detach() if one.is_floating_point() else one.double() for one in (actual, expected))
    agrees = (actual == expected) | (actual.isnan() & expected.isnan())
    difference = (actual - expected).masked_fill_(agrees, 0)
    if not difference.any():
        return 0.0
    scale = float(difference.abs().max())  # The squares of a small gradient would underflow.
    size = float(expected.nan_to_num(0, 0, 0).div_(scale).norm())
    return float(difference.div_(scale).norm()) / size if size > 0 and math.isfinite(scale) else math.inf


def agree(actual: Sequence[Tensor], expected: Sequence[Tensor], tolerance: float) -> bool:
    return len(actual) == len(expected) and all(relative_error(*pair) <= tolerance for pair in zip(actual, expected))


def are_equal(one: Any, other: Any) -> bool:
    """Exactly, for arguments of any kind. Objects that cannot tell must be the very same."""
    if type(one) is not type(other):
        return False
    if isinstance(one, Tensor):
        return one.dtype == other.dtype and torch.equal(one, other)
    if isinstance(one, np.ndarray):
        return bool(np.array_equal(one, other))
    if isinstance(one, (dict, list, tuple)):
        parts = (list(own.items()) if isinstance(own, dict) else own for own in (one, other))
        return len(one) == len(other) and all(map(are_equal, *parts))
    return one is other or (isinstance(one, (int, float, str, np.generic)) and bool(one == other))


def sample_of(tensor: Tensor) -> Tensor:
    """A few thousand of its elements, to know it again by."""
    return tensor.detach().take(torch.arange(0, tensor.numel(), tensor.numel() // 4096 | 1, device=tensor.device))


def random_like(tensors: Sequence[Tensor]) -> list[Tensor]:
    """Always the same, and as gradients they make every output count."""
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(tensor.shape, generator=generator).to(tensor) for tensor in tensors]
