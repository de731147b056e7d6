"""Runs one model's passes on inputs of one size: untouched, or under changes that it has proven."""

from __future__ import annotations

import sys
import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import chain
from typing import Callable, Iterator, Sequence

import torch
from torch import Tensor, nn

from .backward import pull_back
from .changes import ChangedModel, Deviation
from .comparing import GRADIENT_TOLERANCE, agree, are_equal, random_like, sample_of
from .generators import is_in_state, seed_generators, state_of
from .inputs import Inputs
from .memory import is_out_of_memory
from .nesting import named_tensors
from .planning import Change, Kind, Plan, Planner
from .probe import Probe
from .separation import Separation
from .state import State, keeping_weights, modules_of
from .straight_through import StraightThrough
from .wrapping import visiting

# A model that draws may still give the same outputs twice, as when it tosses a coin. But mmdetection3d's all draw
# to no effect, so one whose passes take long is tried with fewer seeds.
OTHER_SEEDS, FEW_OTHER_SEEDS, SLOW_MODEL_BYTES = 8, 2, 2**31
# Where these have once made a model differ, it is too sensitive to rounding for any of them.
ROUNDING = (Kind.CHANNELS_LAST, Kind.FOLDED)
# So it may be for a view at a time, and then trying each module within each that fails would take hours.
MOST_FAILURES_BY_VIEW = 4

Test = Callable[[ChangedModel], bool]


class Pass:
    """A forward pass, whose changes stay in place until its backward pass."""

    def __init__(self, runner: Runner, inputs: Inputs, changed: ChangedModel | None, with_gradient: bool) -> None:
        self.inputs = inputs
        self._leaf = inputs.images.detach().requires_grad_(with_gradient)
        with ExitStack() as stack:
            has_drawn = stack.enter_context(runner.fresh(inputs.seed))
            if changed is not None:
                stack.enter_context(changed.applied(runner.device, runner.tolerance))
            with torch.set_grad_enabled(with_gradient):
                named = list(named_tensors(runner.model(*inputs.arguments(self._leaf))))
                self._outputs = inputs.filled_up([output for _, output in named])
            self.has_drawn = has_drawn()
            self.names = [name for name, _ in named]
            self.outputs = [output.detach().clone() for output in self._outputs]  # One may be a buffer.
            self._stack = stack.pop_all() if with_gradient else ExitStack()

    def pull_back(self, gradients: Sequence[Tensor | None]) -> Tensor:
        with self._stack:
            own = [None if given is None else given.to(output) for given, output in zip(gradients, self._outputs)]
            outputs, self._outputs = self._outputs, []
            return pull_back(outputs, own, [self._leaf])[0]

    def close(self) -> None:
        self._outputs = []
        self._stack.close()


class Runner:
    def __init__(self, model: nn.Module, inputs: Inputs, bridges: bool, tolerance: float) -> None:
        """Examines the model, and raises whatever that raises."""
        self.model, self.device, self.tolerance = model, inputs.images.device, tolerance
        self.straight_through = StraightThrough() if bridges else None
        self.remarks: list[str] = []  # On the changes that were dropped.
        self._written_weights: dict[nn.Parameter, Tensor] = {}
        self._separable: set[nn.Module] | None = None
        self._models: dict[tuple[int, ...], ChangedModel] = {}  # By selection.
        self._rooms: dict[tuple[int, ...], int] = {}
        self._most_room = sys.maxsize  # Less once PyTorch has run out of memory.
        self._proven: set[tuple[int, ...]] = set()
        self._proven_on_frame: set[tuple[int, ...]] = set()
        self._frame_sample = sample_of(inputs.images)
        try:
            with keeping_weights(model, self._written_weights):
                start = time.perf_counter()
                first = Pass(self, inputs, None, False)
                self.forward_seconds = time.perf_counter() - start
        finally:
            self._restore_weights()
        reseeded = replace(inputs, seed=inputs.seed + 1)
        self.probe, self.why_unexamined = self._probe(reseeded)
        self.planner = Planner(self.probe.root, inputs.rows)
        self.draws = first.has_drawn
        self.is_randomised = self._varies(first, reseeded)
        self.probe.outputs.clear()
        self.names, self.output_likes = first.names, [output.to("meta") for output in first.outputs]

    def _varies(self, first: Pass, probed: Inputs) -> bool:
        """Outputs of the probe's that differ count only if a plain pass confirms that."""
        is_slow = self.device.type == "cpu" and self.planner.saved[self.probe.root] > SLOW_MODEL_BYTES
        count = (FEW_OTHER_SEEDS if is_slow else OTHER_SEEDS) if self.draws else 1
        start = int(
            bool(self.probe.outputs) and agree(probed.filled_up(self.probe.outputs), first.outputs, self.tolerance)
        )
        others = (Pass(self, replace(probed, seed=probed.seed + more), None, False) for more in range(start, count))
        return not all(agree(other.outputs, first.outputs, self.tolerance) for other in others)

    def _restore_weights(self) -> None:
        for weight, values in self._written_weights.items():
            weight.data.copy_(values)

    @contextmanager
    def fresh(self, seed: int, *, bridges: bool = True) -> Iterator[Callable[[], bool]]:
        """Every pass begins with the state that the model was found in, and leaves it so.

        Gives a test of whether it has drawn random numbers.
        """
        with ExitStack() as stack:
            stack.callback(self._restore_weights)
            found = State(self.model, self.device)
            stack.callback(found.restore)
            if bridges and self.straight_through is not None:
                stack.enter_context(self.straight_through.applied())
            seed_generators(found.generators, seed)
            seeded = [state_of(generator) for generator in found.generators]
            yield lambda: not all(map(is_in_state, found.generators, seeded))

    def _probe(self, inputs: Inputs) -> tuple[Probe, str]:
        probe = Probe(self.model)
        try:
            with self.fresh(inputs.seed), torch.enable_grad():
                probe.run(inputs.arguments(inputs.images.detach().requires_grad_()))
            if self.straight_through is not None:
                self.straight_through.shared = probe.shared_sites
            return probe, ""
        except Exception as error:  # As when the model takes a gradient of its own, through one of its modules.
            why = f"{type(error).__name__}: {error}".splitlines()[0]
        Pass(self, inputs, None, True).close()  # If the fault is the model's, this shows where.
        return Probe(self.model), why

    def forget_job(self) -> None:
        self._most_room = sys.maxsize

    def turn_to(self, inputs: Inputs) -> None:
        """For a job's clean frame. What is known of it stays if it is the last job's."""
        sample, self._frame_sample = self._frame_sample, sample_of(inputs.images)
        if are_equal(sample, self._frame_sample):
            return
        self._proven_on_frame.clear()
        for changed in self._models.values():
            changed.forget_frame()

    def plan(self, inputs: Inputs, room: int) -> Plan:
        """A plan stays while it fits and the room has not grown much, so that the frames of a sweep round alike."""
        known, room = self._models.get(inputs.selected), min(room, self._most_room)
        if known is None or known.plan.total_bytes > room or room > 1.25 * self._rooms[inputs.selected]:
            self._rooms[inputs.selected] = room
            self._choose(inputs)
        return self._models[inputs.selected].plan

    def plan_in_use(self, inputs: Inputs) -> Plan:
        return self._models[inputs.selected].plan

    def _choose(self, inputs: Inputs) -> None:
        count, room = len(inputs.selected), self._rooms[inputs.selected]
        failures = sum(kind is Kind.BY_VIEW for kind, _ in self.planner.dropped)
        is_apart = failures < MOST_FAILURES_BY_VIEW and self.planner.wants_views_apart(count, room)
        if is_apart and self._separable is None:
            separation = Separation(self.planner, self.device, self.tolerance)
            with visiting(separation.candidates, separation.visit):
                Pass(self, inputs.with_other_pixels(), None, False)
            self._separable = separation.separable()
        # oneDNN convolves with the channels last from PyTorch 1.12 on.
        turns = self.device.type == "cpu" and tuple(map(int, torch.__version__.split(".")[:2])) >= (1, 12)
        plan = self.planner.choose((is_apart and self._separable) or set(), count, room, turns, not self.is_randomised)
        known = self._models.get(inputs.selected)
        if known is None or known.plan.changes != plan.changes:
            self._models[inputs.selected] = self._changed(plan, inputs)
            self._proven.discard(inputs.selected)

    def _changed(self, plan: Plan, inputs: Inputs) -> ChangedModel:
        return ChangedModel(plan, self.planner.calls, inputs.rows)

    def _drop(self, changes: Sequence[Change], inputs: Inputs) -> None:
        self.planner.dropped.update(changes)
        names = {module: name for name, module in modules_of(self.model)}
        for kind, module in changes:
            if kind is Kind.BY_VIEW:  # Modules within it may still be.
                self._separable = None
            if kind in (Kind.BY_VIEW, Kind.CHECKPOINTED, Kind.CACHED):
                subject = repr(names[module]) if names[module] else "The model"
                self.remarks.append(f"{subject} is not {kind.value}, since it then differs.")
        self._choose(inputs)

    def proof_bytes(self, inputs: Inputs) -> int:
        """What the untouched model's gradient takes, or 0 if there is nothing to compare it with, or no room."""
        plain = self.planner.plan_of((), len(inputs.selected)).total_bytes + self.plan_in_use(inputs).cached_bytes
        return plain if self.plan_in_use(inputs).changes and plain <= self._rooms[inputs.selected] else 0

    def prove(self, inputs: Inputs) -> None:
        """Drops the changes under which the model differs from the untouched one, and plans again without them.

        The outputs are compared on other pixels than the cache was filled on. So is the gradient, if the untouched
        model's fits. If it does not, what the probe has read from the graph stands for it. On each later frame, the
        outputs are compared on that frame's own pixels.
        """
        while self.plan_in_use(inputs).changes:
            is_proven = inputs.selected in self._proven
            if is_proven and inputs.selected in self._proven_on_frame:
                return
            self._drop_until(self._test_on_frame(inputs) if is_proven else self._whole_test(inputs), inputs)
            if not is_proven or inputs.selected in self._proven:  # Otherwise the plan has changed, and is unproven.
                break
        self._proven.add(inputs.selected)
        self._proven_on_frame.add(inputs.selected)

    def _test_on_frame(self, inputs: Inputs) -> Test:
        expected = Pass(self, inputs, None, False).outputs
        return lambda changed: agree(Pass(self, inputs, changed, False).outputs, expected, self.tolerance)

    def _whole_test(self, inputs: Inputs) -> Test:
        other = replace(inputs.with_other_pixels(), seed=inputs.seed + 1)

        def gradient_of(done: Pass) -> Tensor:
            return inputs.by_row(done.pull_back(random_like(done.outputs)))[list(inputs.selected)]

        untouched = Pass(self, other, None, self.proof_bytes(inputs) > 0)
        expected = gradient_of(untouched) if self.proof_bytes(inputs) > 0 else None

        def agrees(changed: ChangedModel) -> bool:
            is_cached = changed.plan.cached_bytes > 0
            if is_cached:  # The caches learn which rows stay.
                Pass(self, inputs, changed, False)
            with closing(Pass(self, other, changed, True)) as done, changed.marking_skipped_gradients():
                if not agree(done.outputs, untouched.outputs, self.tolerance):
                    return False
                if expected is not None:
                    return agree([gradient_of(done)], [expected], GRADIENT_TOLERANCE)
                return not is_cached or not gradient_of(done).isnan().any()

        return agrees

    def _drop_until(self, test: Test, inputs: Inputs) -> None:
        def agrees(changed: ChangedModel) -> bool:
            try:
                return test(changed)
            except Exception:
                return False

        while self.plan_in_use(inputs).changes:
            try:
                if agrees(self._models[inputs.selected]):
                    return
                self._drop(self._first_to_differ(inputs, agrees), inputs)
            except Deviation as deviation:
                self._drop([deviation.change], inputs)

    def _first_to_differ(self, inputs: Inputs, agrees: Test) -> list[Change]:
        planned, groups = self.plan_in_use(inputs).changes, []
        for kind in Kind:
            own = [Change(kind, module) for _, module in modules_of(self.model) if Change(kind, module) in planned]
            groups += [own] if own and kind in ROUNDING else [[change] for change in own]
        low, high = 0, len(groups)
        while high - low > 1:
            middle = (low + high) // 2
            plan = self.planner.plan_of(chain(*groups[:middle]), len(inputs.selected))
            low, high = (middle, high) if agrees(self._changed(plan, inputs)) else (low, middle)
        return groups[low]

    def forward(self, inputs: Inputs, with_gradient: bool) -> Pass:
        while True:
            try:
                # Without a gradient the untouched model fits too, as for the frames of a history.
                is_proven = inputs.selected in self._proven and (
                    with_gradient or inputs.selected in self._proven_on_frame
                )
                return Pass(self, inputs, self._models[inputs.selected] if is_proven else None, with_gradient)
            except (Exception, Deviation) as error:
                remedy = self._remedy(error, inputs)
            remedy()

    def backward(self, done: Pass, gradients: Sequence[Tensor | None]) -> Tensor:
        while True:
            try:
                return done.pull_back(gradients)
            except (Exception, Deviation) as error:
                remedy = self._remedy(error, done.inputs)
            remedy()  # Once the error has let go of the pass's tensors.
            done = self.forward(done.inputs, True)

    def _remedy(self, error: BaseException, inputs: Inputs) -> Callable[[], None]:
        """Pixels may take a model down a branch that no proof has seen. Raises the error if no plan can help."""
        if inputs.selected not in self._proven:
            raise error
        plan, is_short = self.plan_in_use(inputs), is_out_of_memory(error)
        suspects = [error.change] if isinstance(error, Deviation) else []
        is_unexplained = not suspects and not is_short
        for kinds in ((Kind.LINKED, Kind.FOLDED), (Kind.BY_VIEW,)) if is_unexplained else ():
            suspects = suspects or [change for change in plan.changes if change.kind in kinds]
        if is_unexplained and not suspects:
            raise error
        text = f"{type(error).__name__}: {error}"

        def remedy() -> None:
            if is_unexplained:
                Pass(self, inputs, None, False)  # If the fault is the model's, this raises it.
            if is_short:
                self._rooms[inputs.selected] = self._most_room = plan.total_bytes * 3 // 4
            self._drop(suspects, inputs)
            if self.plan_in_use(inputs).changes == plan.changes:
                raise MemoryError(text)
            self.prove(inputs)

        return remedy
