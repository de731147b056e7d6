"""BPDA: a gradient through the rounding and saturation that a model does with PyTorch's own functions."""

from __future__ import annotations

import sys
from contextlib import ExitStack, contextmanager
from typing import Any, Callable, Iterator, Tuple

import torch
from torch import Tensor

from .wrapping import replaced

ROUNDING = ("round", "floor", "ceil", "trunc", "fix", "sign", "sgn")
SATURATING = ("sigmoid", "tanh", "erf")
# Too little to turn a gradient that is there, and enough to give a sign to one that is not.
LEAST_SLOPE = 1e-6

Site = Tuple[str, int, str]  # A file, a line and the function that is called there.


class Bridge(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, source: Tensor, result: Tensor, slope: float, site: Site) -> Tensor:
        ctx.slope, ctx.site = slope, site
        return result.clone()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        return gradient * ctx.slope, gradient, None, None


class StraightThrough:
    def __init__(self) -> None:
        self.rounding: set[Site] = set()
        # Where the input is read elsewhere too, and may have its gradient there: x - floor(x) keeps its slope of 1.
        self.shared: set[Site] = set()

    @contextmanager
    def applied(self) -> Iterator[None]:
        with ExitStack() as undo:
            for owner in (torch, Tensor):
                for name in (*ROUNDING, *SATURATING):
                    undo.enter_context(replaced(owner, name, self._bridged(getattr(owner, name), name)))
            yield

    def _bridged(self, function: Callable[..., Tensor], name: str) -> Callable[..., Tensor]:
        def call(*args: Any, **keywords: Any) -> Tensor:
            result = function(*args, **keywords)
            if not args or not result.requires_grad:
                return result
            caller = sys._getframe(1)
            site = caller.f_code.co_filename, caller.f_lineno, name
            if name in SATURATING:
                return Bridge.apply(args[0], result, LEAST_SLOPE, site)  # type: ignore[no-any-return, no-untyped-call]
            self.rounding.add(site)
            slope = LEAST_SLOPE if site in self.shared else 1.0
            return Bridge.apply(args[0], result.detach(), slope, site)  # type: ignore[no-any-return, no-untyped-call]

        return call
