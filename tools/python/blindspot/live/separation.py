"""Finds the outermost modules that take the views as one batch, and treat each view by itself."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn

from .backward import pull_back
from .comparing import GRADIENT_TOLERANCE, agree, random_like
from .nesting import Template, tensors_in
from .planning import Kind, Planner
from .probe import Call
from .state import State
from .wrapping import Forward


def has_rows(tensor: Tensor, rows: int) -> bool:
    return tensor.dim() > 0 and len(tensor) == rows


def takes_views(call: Call, rows: int) -> bool:
    """A branch on values may go the same way for a view as for the batch now, and another way on the next pixels."""
    has_views = all(shape[:1] == (rows,) for shape in (*call.input_shapes, *call.output_shapes))
    return call.is_closed and has_views and not any(inner.reads_values for inner in call.descendants())


class Separation:
    """Visits one pass without gradients. Each candidate also runs on single views, and must give the batch's rows."""

    def __init__(self, planner: Planner, device: torch.device, tolerance: float) -> None:
        calls, rows = planner.calls, planner.rows
        self.candidates = {module for module, own in calls.items() if all(takes_views(call, rows) for call in own)}
        self.candidates -= {module for kind, module in planner.dropped if kind is Kind.BY_VIEW}
        self._calls, self._rows, self._device, self._tolerance = calls, rows, device, tolerance
        self._passed: set[nn.Module] = set()
        self._failed: set[nn.Module] = set()
        self._is_in_candidate = self._is_testing = False
        # Only a custom backward can mix views that the forward pass keeps apart.
        self._unchecked: set[nn.Module] = set()
        for call in (call for own in calls.values() for call in own if call.has_own_backward):
            owner: Call | None = call
            while owner is not None and owner.module not in self.candidates:
                owner = owner.parent
            if owner is not None:
                self._unchecked.add(owner.module)
        self._mixing: set[nn.Module] = set()

    def separable(self) -> set[nn.Module]:
        return self._passed - self._failed

    def visit(self, module: nn.Module, forward: Forward, args: Any, keywords: Any) -> Any:
        tensors, template = tensors_in((args, keywords)), Template((args, keywords))
        if self._is_testing or not any(has_rows(tensor, self._rows) for tensor in tensors):
            return forward(*args, **keywords)
        if self._is_in_candidate and module not in self._unchecked:
            return forward(*args, **keywords)
        state = State(module, self._device)

        def run_on(views: list[int], with_gradient: bool = False) -> list[Tensor]:
            state.restore()
            parts = [tensor[views] if has_rows(tensor, self._rows) else tensor for tensor in tensors]
            flags = self._calls[module][0].differentiable_inputs if with_gradient else []
            leaves = [part.requires_grad_() for part, flag in zip(parts, flags) if flag]
            with torch.set_grad_enabled(with_gradient):
                own_args, own_keywords = template.filled(parts)
                results = tensors_in(forward(*own_args, **own_keywords))
            if not with_gradient:
                return results
            weights = [torch.cat([row, -3 * row][: len(views)]) for row in random_like([one[:1] for one in results])]
            return [gradient[:1] for gradient in pull_back(results, weights, leaves)]

        def holds(test: Any) -> bool:
            self._is_testing = True
            try:
                return bool(test())
            except Exception:  # It needs all its views.
                return False
            finally:
                self._is_testing = False
                state.restore()

        ends = [0, self._rows - 1]
        if module in self._unchecked:
            self._unchecked.remove(module)
            if not holds(lambda: agree(run_on(ends[:1], True), run_on(ends, True), GRADIENT_TOLERANCE)):
                self._mixing.add(module)
        if self._is_in_candidate:
            return forward(*args, **keywords)

        self._is_in_candidate = True
        try:
            output = forward(*args, **keywords)
        finally:
            self._is_in_candidate = False
        batch, afterwards = tensors_in(output), State(module, self._device)
        inner = {call.module for own in self._calls[module] for call in own.descendants()}

        def gives_row(view: int) -> bool:
            return agree(run_on([view]), [result[view : view + 1] for result in batch], self._tolerance)

        if not inner & self._mixing and holds(lambda: all(map(gives_row, ends))):
            self._passed.add(module)
            afterwards.restore()
            return output
        self._failed.add(module)
        state.restore()
        return forward(*args, **keywords)  # Now its children have their turn.
