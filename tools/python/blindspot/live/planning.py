"""Chooses the changes under which a step fits in memory, and computes least again."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import Any, FrozenSet, Iterable, Iterator, NamedTuple

from torch import nn

from .folding import may_fold
from .probe import Call, Storages

MIB = 2**20
# From this much kept for each view, a batch is no faster than its views in turn.
LARGE_VIEW_BYTES = 256 * MIB
# A backward call has the gradients of its input and its output, and often a copy in another layout.
TENSORS_IN_FLIGHT = 3
ALLOCATOR_SLACK = 1.18


class Kind(Enum):
    BY_VIEW = "run a view at a time"
    LINKED = "handed to the next module a view at a time"
    RUN_AGAIN = "computed again for each view"  # This and the next are of a segment, and name its first module.
    CHANNELS_LAST = "given its channels last"
    FOLDED = "folded into its convolution"
    CHECKPOINTED = "checkpointed"
    CACHED = "cached for unselected views"  # This is of all segments, and names the model.


class Change(NamedTuple):
    kind: Kind
    module: nn.Module


Changes = FrozenSet[Change]


@dataclass
class Plan:
    changes: Changes = frozenset()
    segments: list[list[Call]] = field(default_factory=list)  # Calls that take each view in turn, one after another.
    step_bytes: int = 0
    cached_bytes: int = 0
    recomputed_share: float = 0
    kept: dict[Call, int] = field(default_factory=dict)

    @property
    def total_bytes(self) -> int:
        return self.step_bytes + self.cached_bytes


def saved_bytes(call: Call) -> int:
    return sum({key: size for inner in call.descendants() for key, size in inner.saved.items()}.values())


def view_bytes(segment: list[Call], rows: int) -> int:
    """The most that one view's turn takes."""
    largest = max(inner.largest_bytes for call in segment for inner in call.descendants())
    return int((sum(map(saved_bytes, segment)) + TENSORS_IN_FLIGHT * largest) * ALLOCATOR_SLACK / rows)


def is_hooked(module: nn.Module) -> bool:
    return bool(module._forward_hooks or module._forward_pre_hooks or module._backward_hooks)


def kernel_bytes(norm: Call) -> int:
    assert norm.source is not None
    weight: Any = norm.source.module.weight
    return int(weight.numel() * weight.element_size())


class Forecast:
    """Follows what autograd holds through a step."""

    def __init__(self, changes: Changes, segments: list[list[Call]], rows: int, selected: int) -> None:
        self.peak = self.recomputed = 0.0
        self.kept: dict[Call, int] = {}
        self._changes, self._rows, self._selected = changes, rows, selected
        self._segment_of = {call: segment for segment in segments for call in segment}
        self._held: dict[int, float] = {}
        self._total = 0.0

    def follow(self, call: Call, share: float = 1, repeats: int = 0) -> None:
        before, segment = self._total, self._segment_of.get(call)
        if segment is None:
            self._block(call, share, repeats)
        elif call is segment[-1]:
            self._segment(segment, repeats)
        self.kept[call] = 0 if repeats else int(self._total - before)

    def _hold(self, storages: Storages, share: float) -> None:
        for key, size in storages.items():
            if key not in self._held:
                self._held[key] = size * share
                self._total += size * share

    def _release_to(self, count: int) -> None:
        while len(self._held) > count:
            self._total -= self._held.popitem()[1]

    def _body(self, call: Call, share: float, repeats: int) -> None:
        is_folded = Change(Kind.FOLDED, call.module) in self._changes  # Then each view keeps a kernel, and no map.
        self._hold({-id(call): kernel_bytes(call) * self._rows} if is_folded else call.saved, share)
        self.recomputed += repeats * sum(call.saved.values()) * (share if share == 1 else self._selected / self._rows)
        for child in call.children:
            self.follow(child, share, repeats)
        self.peak = max(self.peak, self._total + TENSORS_IN_FLIGHT * call.largest_bytes * share)

    def _block(self, call: Call, share: float, repeats: int) -> None:
        if Change(Kind.CHECKPOINTED, call.module) not in self._changes:
            self._body(call, share, repeats)
            return
        self._hold(call.inputs, share)
        count = len(self._held)
        self._hold({-id(call): sum(call.inputs.values())}, share)  # Their gradients.
        self._body(call, share, repeats + 1)
        self._release_to(count)

    def _segment(self, segment: list[Call], repeats: int) -> None:
        runs_again = Change(Kind.RUN_AGAIN, segment[0].module) in self._changes
        self._hold(segment[0].inputs, 1)
        count = len(self._held)
        self._hold({-id(segment): sum(segment[0].inputs.values()) + segment[-1].output_bytes}, 1)
        for call in segment:
            self._block(call, (1 if runs_again else self._selected) / self._rows, repeats + runs_again)
        if runs_again:
            self._release_to(count)


class Planner:
    def __init__(self, root: Call, rows: int) -> None:
        self.root, self.rows = root, rows
        self.calls: dict[nn.Module, list[Call]] = {}
        for call in list(root.descendants())[1:]:
            self.calls.setdefault(call.module, []).append(call)
        self.saved = {call: saved_bytes(call) for call in root.descendants()}
        self.dropped: set[Change] = set()

    def wants_views_apart(self, selected: int, room: int) -> bool:
        is_large = self.saved[self.root] >= LARGE_VIEW_BYTES * self.rows
        return self.rows > 1 and (selected < self.rows or is_large or self.plan_of((), selected).total_bytes > room)

    def plan_of(self, chosen: Iterable[Change], selected: int) -> Plan:
        changes = frozenset(chosen)
        segments = self._segments(changes)
        selected = selected if Change(Kind.CACHED, self.root.module) in changes else self.rows
        forecast = Forecast(changes, segments, self.rows, selected)
        forecast.follow(self.root)
        cached = sum(sum(segment[0].inputs.values()) + segment[-1].output_bytes for segment in segments)
        cached = cached * (self.rows - selected) // self.rows
        share = forecast.recomputed / max(self.saved[self.root], 1)
        return Plan(changes, segments, int(forecast.peak * ALLOCATOR_SLACK), cached, share, forecast.kept)

    def choose(self, separable: set[nn.Module], selected: int, room: int, turns_channels: bool, caches: bool) -> Plan:
        """The fastest within `room`, and if there is none, the leanest."""
        by_view = {Change(Kind.BY_VIEW, module) for module in separable} - self.dropped
        fixed = (by_view | {Change(Kind.LINKED, module) for module in separable}) - self.dropped
        linked = [segment[:-1] for segment in self._segments(frozenset(fixed))]
        fixed = by_view | {Change(Kind.LINKED, call.module) for calls in linked for call in calls}
        is_cached = caches and selected < self.rows
        if not is_cached:  # A linear layer by itself keeps nothing, so turns would only copy its result.
            alone = {first.module for first, *rest in self._segments(frozenset(fixed)) if not rest}
            fixed -= {Change(Kind.BY_VIEW, module) for module in alone if type(module) is nn.Linear}
        segments = self._segments(frozenset(fixed))
        if turns_channels:
            fixed |= {Change(Kind.CHANNELS_LAST, segment[0].module) for segment in segments if convolves(segment)}
        fixed |= {Change(Kind.FOLDED, norm.module) for segment in segments for norm in self._foldable(segment)}
        if segments and is_cached:
            fixed.add(Change(Kind.CACHED, self.root.module))
        fixed -= self.dropped
        plans = [self.plan_of(fixed, selected)]
        sizes = [self.saved[self.root] >> halvings for halvings in range(14)]
        for limits in ([(size,) for size in sizes], [(size, size >> less) for size in sizes for less in (2, 4, 6)]):
            if any(plan.total_bytes <= room for plan in plans):
                break
            for optional in dict.fromkeys(self._optional(segments, limit) for limit in limits):
                plans.append(self._fewest(fixed, optional, selected, room))
        best = min(plans, key=lambda plan: (max(plan.total_bytes, room), plan.recomputed_share))
        for change in sorted(best.changes - fixed, key=self._cost_order, reverse=True):  # Not all of them help.
            without = self.plan_of(best.changes - {change}, selected)
            best = without if without.total_bytes <= max(best.total_bytes, room) else best
        return best

    def _cost_order(self, change: Change) -> tuple[int, str, str]:
        call = self.calls[change.module][0]
        return self.saved[call], call.name, change.kind.name

    def _fewest(self, fixed: set[Change], optional: tuple[Change, ...], selected: int, room: int) -> Plan:
        """The earliest are taken, since what the last calls keep is needed again at once."""
        low, high = 0, len(optional)
        best = self.plan_of((*fixed, *optional), selected)
        while best.total_bytes <= room and low < high:
            middle = (low + high) // 2
            plan = self.plan_of((*fixed, *optional[:middle]), selected)
            best, low, high = (plan, low, middle) if plan.total_bytes <= room else (best, middle + 1, high)
        return best

    def _optional(self, segments: list[list[Call]], limits: tuple[int, ...]) -> tuple[Change, ...]:
        apart = {inner for segment in segments for call in segment for inner in call.descendants()}
        blocks = [call for call in self._blocks(self.root, limits[0]) if call not in apart]
        for limit in limits[1:]:
            outer = [*blocks, *(call for segment in segments for call in segment)]
            blocks += [inner for call in outer for inner in self._blocks(call, limit)]
        changes = [Change(Kind.RUN_AGAIN, segment[0].module) for segment in segments]
        changes += [Change(Kind.CHECKPOINTED, call.module) for call in blocks]
        return tuple(change for change in dict.fromkeys(changes) if change not in self.dropped)

    def _blocks(self, call: Call, limit: int) -> Iterator[Call]:
        """The outermost calls that keep no more than that, and clearly more than their inputs."""
        may_be = call is not self.root and Change(Kind.CHECKPOINTED, call.module) not in self.dropped
        is_closed = may_be and all(own.is_closed for own in self.calls[call.module])
        if is_closed and (self.saved[call] <= limit or not call.children):
            if self.saved[call] > 1.5 * sum(call.inputs.values()):
                yield call
        else:
            for child in call.children:
                yield from self._blocks(child, limit)

    def _segments(self, changes: Changes) -> list[list[Call]]:
        ending_in: dict[Call | None, list[Call]] = {}
        waiting = list(reversed(self.root.children))
        while waiting:
            call = waiting.pop()
            if Change(Kind.BY_VIEW, call.module) not in changes:
                waiting += reversed(call.children)
                continue
            follows = call.source in ending_in and self._may_follow(call, changes)
            ending_in[call] = [*(ending_in.pop(call.source) if follows else ()), call]
        return list(ending_in.values())

    def _foldable(self, segment: list[Call]) -> Iterator[Call]:
        """The batch norms whose convolution's kernel is smaller than the map that they would keep of a view."""
        inner = {call for own in segment for call in own.descendants()}
        for call in inner:
            if call.source is None or call.source not in inner or not may_fold(call.source.module, call.module):
                continue
            if self._is_only_reader(call) and kernel_bytes(call) * self.rows < call.output_bytes:
                yield call

    def _may_follow(self, call: Call, changes: Changes) -> bool:
        is_linked = call.source is not None and Change(Kind.LINKED, call.source.module) in changes
        return is_linked and self._is_only_reader(call)

    def _is_only_reader(self, call: Call) -> bool:
        source = call.source
        if source is None or source.readers != 1:
            return False
        is_plain = (own.is_simple and len(self.calls[own.module]) == 1 for own in (source, call))
        return (
            source.parent is call.parent and all(is_plain) and not (is_hooked(source.module) or is_hooked(call.module))
        )


def convolves(segment: list[Call]) -> bool:
    takes_maps = [len(shape) for shape in segment[0].input_shapes] == [4]
    return takes_maps and any(isinstance(inner.module, nn.Conv2d) for call in segment for inner in call.descendants())
