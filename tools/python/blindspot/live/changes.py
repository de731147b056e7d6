"""Runs a model under a plan: segments a view at a time, with unselected views cached, and blocks checkpointed."""

from __future__ import annotations

import math
from contextlib import contextmanager
from typing import Any, Iterator, NoReturn, Sequence

import torch
from torch import Tensor, nn

from .backward import pull_back
from .comparing import GRADIENT_TOLERANCE, agree, are_equal, random_like, sample_of
from .folding import folded
from .memory import bypassing_heap, resident_bytes, trim_heap
from .nesting import Template, tensors_in
from .planning import Change, Kind, Plan, view_bytes
from .probe import Call
from .separation import has_rows
from .state import State
from .wrapping import Forward, visiting


class Deviation(BaseException):
    """The model does not do what a change counts on. It is no Exception, so that the model cannot catch it."""

    def __init__(self, change: Change) -> None:
        self.change = change


class Pending:
    """Takes the place of a result that only the next module reads, which then computes both from `origin`."""

    def __init__(self, change: Change, shape: torch.Size, origin: Tensor) -> None:
        self.change, self.origin, self.version = change, origin, origin._version
        self.shape, self.dtype, self.device = shape, origin.dtype, origin.device

    def size(self, axis: int | None = None) -> Any:
        return self.shape if axis is None else self.shape[axis]

    def refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise Deviation(self.change)

    __getattr__ = __bool__ = __getitem__ = __add__ = __radd__ = __mul__ = __rmul__ = refuse


def origin_of(change: Change, args: Any, keywords: Any) -> Tensor:
    """Of the Pending that must be a call's only argument."""
    given = args[0] if len(args) == 1 and not keywords else None
    if type(given) is not Pending or given.change != change or given.origin._version != given.version:
        raise Deviation(change)
    return given.origin


class Repeatable:
    """One call, which can be made again on other tensors, from the state that it first found."""

    def __init__(self, function: Forward, arguments: Any, state: State, change: Change, tolerance: float) -> None:
        self.change, self.tolerance = change, tolerance
        self.arguments, self.state = Template(arguments), state
        self.output: Template | None = None
        self._function = function

    def __call__(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        self.state.restore()
        args, keywords = self.arguments.filled(tensors)
        output = self._function(*args, **keywords)
        self.output = Template(output)
        return tensors_in(output)

    def recorded(self, tensors: Sequence[Tensor], needed: Sequence[bool]) -> tuple[list[Tensor], list[Tensor]]:
        """Its results under autograd, and the leaves that they come from."""
        leaves = [tensor.detach().requires_grad_(is_needed) for tensor, is_needed in zip(tensors, needed)]
        with torch.enable_grad():
            return self(leaves), [leaf for leaf in leaves if leaf.requires_grad]

    def require_same(self, results: Sequence[Tensor], samples: Sequence[Tensor]) -> None:
        if not agree([sample_of(result) for result in results], samples, self.tolerance):
            raise Deviation(self.change)


class Block:
    """A checkpoint."""

    def __init__(self, call: Repeatable) -> None:
        self.call = call
        self._samples: list[Tensor] = []

    def forward(self, tensors: Sequence[Tensor], needed: Sequence[bool]) -> list[Tensor]:
        results = self.call(tensors)
        self._samples = [sample_of(result) for result in results]
        return results

    def backward(self, tensors: Sequence[Tensor], needed: Sequence[bool], gradients: Any) -> list[Tensor]:
        results, leaves = self.call.recorded(tensors, needed)
        self.call.require_same(results, self._samples)
        return pull_back(results, gradients, leaves)


class ViewCache:
    """A segment's results for the rows that the selected views do not affect. A row whose input changes is dropped."""

    def __init__(self, rows: set[int]) -> None:
        self.rows = rows
        self.entries: dict[int, tuple[Any, list[Tensor]]] = {}  # The arguments and the results.
        self.skipped_gradient = 0.0  # What stands for that of those rows.

    def result(self, row: int, parts: Sequence[Tensor], call: Repeatable) -> list[Tensor] | None:
        if row not in self.rows:
            return None
        if row not in self.entries:
            self.entries[row] = call.arguments.filled(part.detach().clone() for part in parts), call(parts)
            is_valid = not call.state.has_drawn()
        else:
            is_valid = are_equal(self.entries[row][0], call.arguments.filled(parts))
        if is_valid:
            return self.entries[row][1]
        self.rows.remove(row)
        del self.entries[row]
        return None


class ByView:
    def __init__(self, call: Repeatable, rows: int, cache: ViewCache, plan: Plan, most_resident: int) -> None:
        """Up to `most_resident`, the next view fits the plan even if it reuses nothing that the last has freed."""
        self.call, self._rows, self._cache, self._most_resident = call, rows, cache, most_resident
        self._runs_again = Change(Kind.RUN_AGAIN, call.change.module) in plan.changes
        self.turns_channels = Change(Kind.CHANNELS_LAST, call.change.module) in plan.changes
        self._graphs: dict[int, tuple[list[Tensor], list[Tensor]]] = {}
        self._samples: dict[int, list[Tensor]] = {}

    def _row(self, tensor: Tensor, row: int) -> Tensor:
        if not has_rows(tensor, self._rows):
            return tensor
        part = tensor[row : row + 1]
        return part.contiguous(memory_format=torch.channels_last) if self.turns_channels and part.dim() == 4 else part

    def forward(self, tensors: Sequence[Tensor], needed: Sequence[bool]) -> list[Tensor]:
        batch: list[Tensor] = []
        for row in range(self._rows):
            parts = [self._row(tensor, row) for tensor in tensors]
            results = self._cache.result(row, parts, self.call)
            if results is None and any(needed) and not self._runs_again:
                self._graphs[row] = self.call.recorded(parts, needed)
                results = self._graphs[row][0]
            elif results is None:
                results = self.call(parts)
                self._samples[row] = [sample_of(result) for result in results]
            batch = batch or [result.new_empty((self._rows, *result.shape[1:])) for result in results]
            if [result.shape for result in results] != [whole[:1].shape for whole in batch]:
                raise Deviation(self.call.change)
            for whole, result in zip(batch, results):
                whole[row : row + 1] = result.detach()
        if self.call.output is None:  # All rows were cached.
            self.call([self._row(tensor, 0) for tensor in tensors])
        return batch

    def backward(self, tensors: Sequence[Tensor], needed: Sequence[bool], gradients: Any) -> list[Tensor]:
        sums = [torch.zeros_like(tensor) for tensor, is_needed in zip(tensors, needed) if is_needed]
        for whole in sums:
            whole[sorted(self._cache.entries)] = self._cache.skipped_gradient
        for row in sorted({*self._graphs, *self._samples}):
            if row in self._graphs:
                results, leaves = self._graphs.pop(row)
            else:
                results, leaves = self.call.recorded([self._row(tensor, row) for tensor in tensors], needed)
                self.call.require_same(results, self._samples[row])
            own = [None if gradient is None else self._row(gradient, row) for gradient in gradients]
            for whole, part in zip(sums, pull_back(results, own, leaves)):
                (whole[row : row + 1] if has_rows(whole, self._rows) else whole).add_(part)
            del results, leaves
            if resident_bytes() > self._most_resident:
                trim_after(tensors)
        return sums

    def prove_layout(self, tensors: Sequence[Tensor], needed: Sequence[bool]) -> None:
        """Not every kernel of PyTorch's is right for every layout."""
        found = []
        for self.turns_channels in (False, True):
            results, leaves = self.call.recorded([self._row(tensor, 0) for tensor in tensors], needed)
            weights = [self._row(one.expand(self._rows, *one.shape[1:]), 0) for one in random_like(results)]
            found.append(pull_back(results, weights, leaves))
        if not agree(found[1], found[0], GRADIENT_TOLERANCE):
            raise Deviation(Change(Kind.CHANNELS_LAST, self.call.change.module))


def trim_after(tensors: Sequence[Tensor]) -> None:
    """Only for work so large that faulting the pages in again is a small part of it."""
    if sum(tensor.numel() for tensor in tensors if not tensor.is_cuda) > 2**18:
        trim_heap()


class Delegated(torch.autograd.Function):
    """Keeps only its inputs, and leaves both directions to a Block or a ByView."""

    @staticmethod
    def forward(ctx: Any, work: Block | ByView, differentiable: list[bool], *tensors: Tensor) -> Any:
        ctx.work = work
        ctx.save_for_backward(*tensors)
        ctx.set_materialize_grads(False)
        results = [result.detach() for result in work.forward(tensors, ctx.needs_input_grad[2:])]
        if len(results) != len(differentiable):
            raise Deviation(work.call.change)
        trim_after(results)
        ctx.mark_non_differentiable(*(result for result, flag in zip(results, differentiable) if not flag))
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        needed = ctx.needs_input_grad[2:]
        try:
            tensors = ctx.saved_tensors
        except RuntimeError:  # The model has overwritten one since.
            raise Deviation(ctx.work.call.change) from None
        trim_after(tensors)
        found = iter(ctx.work.backward(tensors, needed, gradients))
        trim_after(tensors)
        return (None, None, *(next(found) if is_needed else None for is_needed in needed))


class ChangedModel:
    def __init__(self, plan: Plan, calls: dict[nn.Module, list[Call]], rows: int) -> None:
        caches_rows = any(kind is Kind.CACHED for kind, _ in plan.changes)
        self.plan, self._calls, self._rows = plan, calls, rows
        self._segment_of = {call.module: segment for segment in plan.segments for call in segment}
        self._caches = {segment[0].module: ViewCache(set(range(rows * caches_rows))) for segment in plan.segments}
        self._unproven = {module for kind, module in plan.changes if kind is Kind.CHANNELS_LAST}
        norms = [calls[module][0] for kind, module in plan.changes if kind is Kind.FOLDED]
        self._convolution_of = {norm.module: norm.source.module for norm in norms if norm.source is not None}
        self._norm_of = {convolution: norm for norm, convolution in self._convolution_of.items()}
        self._is_by_view = False
        self._device, self._tolerance = torch.device("cpu"), 0.0
        self._view_bytes = {segment[0].module: view_bytes(segment, rows) for segment in plan.segments}
        self._planned_resident = 0

    def forget_frame(self) -> None:
        for cache in self._caches.values():
            cache.entries.clear()

    @contextmanager
    def marking_skipped_gradients(self) -> Iterator[None]:
        """As not-a-number, which shows in the selected pixels' gradient if a custom backward() carries them there."""
        try:
            for cache in self._caches.values():
                cache.skipped_gradient = math.nan
            yield
        finally:
            for cache in self._caches.values():
                cache.skipped_gradient = 0

    @contextmanager
    def applied(self, device: torch.device, tolerance: float) -> Iterator[None]:
        """For a forward pass and its backward pass."""
        self._device, self._tolerance = device, tolerance
        self._planned_resident = resident_bytes() + self.plan.step_bytes
        modules = {module for _, module in self.plan.changes} | self._norm_of.keys()
        with visiting(modules, self._visit), bypassing_heap():
            yield

    def _visit(self, module: nn.Module, forward: Forward, args: Any, keywords: Any) -> Any:
        segment = self._segment_of.get(module)
        if self._is_by_view and (module in self._norm_of or module in self._convolution_of):
            return self._folded(module, args, keywords)
        if segment is None or self._is_by_view:
            return self._block(module, forward, args, keywords)
        place = [call.module for call in segment].index(module)
        if place > 0:
            args = (origin_of(Change(Kind.LINKED, segment[place - 1].module), args, keywords),)
        if not any(has_rows(tensor, self._rows) for tensor in tensors_in((args, keywords))):
            raise Deviation(Change(Kind.BY_VIEW, segment[0].module))
        if place + 1 < len(segment):
            return Pending(Change(Kind.LINKED, module), segment[place].output_shapes[0], args[0])
        return self._segment(segment, args, keywords)

    def _folded(self, module: nn.Module, args: Any, keywords: Any) -> Any:
        change = Change(Kind.FOLDED, self._norm_of.get(module, module))
        if change.module.training or len(args) != 1:
            raise Deviation(change)
        if module in self._norm_of:
            shape = self._calls[module][0].output_shapes[0]
            return Pending(change, torch.Size((shape[0] // self._rows, *shape[1:])), args[0])
        return folded(self._convolution_of[module], module, origin_of(change, args, keywords))

    def _segment(self, segment: list[Call], args: Any, keywords: Any) -> Any:
        def in_turn(*own_args: Any, **own_keywords: Any) -> Any:
            self._is_by_view = True
            try:
                output = segment[0].module.forward(*own_args, **own_keywords)
                for call in segment[1:]:
                    output = call.module.forward(output)
                return output
            finally:
                self._is_by_view = False

        first, tensors = segment[0].module, tensors_in((args, keywords))
        state = State(nn.ModuleList(call.module for call in segment), self._device)
        call = Repeatable(in_turn, (args, keywords), state, Change(Kind.BY_VIEW, first), self._tolerance)
        work = ByView(
            call, self._rows, self._caches[first], self.plan, self._planned_resident - self._view_bytes[first]
        )
        if first in self._unproven:
            work.prove_layout(tensors, segment[0].differentiable_inputs)
            self._unproven.remove(first)
        output = delegate(work, segment[-1], tensors)
        # What it has left in attributes is of one view, and would pass for the batch's. Reading it must fail plainly.
        state.restore_attributes()
        return output

    def _block(self, module: nn.Module, forward: Forward, args: Any, keywords: Any) -> Any:
        change, tensors = Change(Kind.CHECKPOINTED, module), tensors_in((args, keywords))
        has_gradient = torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)
        if change not in self.plan.changes or not has_gradient:
            return forward(*args, **keywords)
        is_by_view = self._is_by_view

        def as_then(*own_args: Any, **own_keywords: Any) -> Any:
            now, self._is_by_view = self._is_by_view, is_by_view
            try:
                return forward(*own_args, **own_keywords)
            finally:
                self._is_by_view = now

        call = Repeatable(as_then, (args, keywords), State(module, self._device), change, self._tolerance)
        return delegate(Block(call), self._calls[module][0], tensors)


def delegate(work: Block | ByView, probed: Call, tensors: list[Tensor]) -> Any:
    if torch.is_grad_enabled():
        results = Delegated.apply(work, probed.differentiable_outputs, *tensors)  # type: ignore[no-untyped-call]
    else:
        results = work.forward(tensors, [False] * len(tensors))
    assert work.call.output is not None
    return work.call.output.filled(results)
