"""Runs one model's passes on inputs of one size: untouched, or under changes that it has proven."""

from __future__ import annotations

import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any, Iterator, Sequence

import torch
from torch import Tensor, nn

from .changes import ChangedModel, Deviation
from .comparing import GRADIENT_TOLERANCE, agree, pull_back, random_like
from .memory import is_out_of_memory
from .nesting import mapped, named_tensors, nested
from .planning import Change, Kind, Plan, Planner
from .probe import Probe
from .separation import Separation
from .state import State, keeping_weights, modules_of, seed_generators
from .straight_through import StraightThrough
from .wrapping import visiting


@dataclass(frozen=True)
class Inputs:
    leaves: list[tuple[list[str], Any]]  # Each argument under its path.
    images: Tensor
    rows: int  # How many images those are.
    selected: tuple[int, ...]
    seed: int = 0

    def arguments(self, images: Tensor) -> list[Any]:
        """Copies, since a model may overwrite them."""
        leaves = [(path, images if leaf is self.images else leaf) for path, leaf in self.leaves]
        return list(mapped(torch.clone, nested(leaves)))

    def with_other_pixels(self) -> Inputs:
        """In the selected views, and within the range that the images have."""
        least, most = float(self.images.min()), float(self.images.max())
        images = self.images.clone()
        generator = torch.Generator().manual_seed(0)
        for view in (images.view(self.rows, -1)[row] for row in self.selected):
            view.lerp_(
                torch.empty(view.shape).uniform_(least, most + (most == least), generator=generator).to(view), 0.5
            )
        return replace(
            self, leaves=[(p, images if leaf is self.images else leaf) for p, leaf in self.leaves], images=images
        )


class Pass:
    """A forward pass, whose changes stay in place until its backward pass."""

    def __init__(self, runner: Runner, inputs: Inputs, changed: ChangedModel | None, with_gradient: bool) -> None:
        self.inputs = inputs
        self._leaf = inputs.images.detach().requires_grad_(with_gradient)
        with ExitStack() as stack:
            stack.enter_context(runner.fresh(inputs.seed))
            if changed is not None:
                stack.enter_context(changed.applied(runner.device, runner.tolerance))
            with torch.set_grad_enabled(with_gradient):
                named = list(named_tensors(runner.model(*inputs.arguments(self._leaf))))
            self.names = [name for name, _ in named]
            self._outputs = [output for _, output in named]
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
        self._proven: set[tuple[int, ...]] = set()
        try:
            with keeping_weights(model, self._written_weights):
                start = time.perf_counter()
                first = Pass(self, inputs, None, False)
                self.forward_seconds = time.perf_counter() - start
        finally:
            self._restore_weights()
        reseeded = replace(inputs, seed=inputs.seed + 1)
        self.probe, self.why_unexamined = self._probe(reseeded)
        self.is_randomised = not agree(self.probe.outputs, first.outputs, tolerance) and not agree(
            Pass(self, reseeded, None, False).outputs, first.outputs, tolerance
        )
        self.probe.outputs.clear()
        self.planner = Planner(self.probe.root, inputs.rows)
        self.names, self.output_likes = first.names, [output.to("meta") for output in first.outputs]

    def _restore_weights(self) -> None:
        for weight, values in self._written_weights.items():
            weight.data.copy_(values)

    @contextmanager
    def fresh(self, seed: int) -> Iterator[None]:
        """Every pass begins with the state that the model was found in, and leaves it so."""
        with ExitStack() as stack:
            stack.callback(self._restore_weights)
            stack.callback(State(self.model, self.device).restore)
            if self.straight_through is not None:
                stack.enter_context(self.straight_through.applied())
            seed_generators(seed, self.device)
            yield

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

    def forget_frame(self) -> None:
        for changed in self._models.values():
            changed.forget_frame()

    def plan(self, inputs: Inputs, room: int) -> Plan:
        """A plan stays while it fits and the room has not grown much, so that the frames of a sweep round alike."""
        known = self._models.get(inputs.selected)
        if known is None or known.plan.total_bytes > room or room > 1.25 * self._rooms[inputs.selected]:
            self._rooms[inputs.selected] = room
            self._choose(inputs)
        return self._models[inputs.selected].plan

    def plan_in_use(self, inputs: Inputs) -> Plan:
        return self._models[inputs.selected].plan

    def _choose(self, inputs: Inputs) -> None:
        count, room = len(inputs.selected), self._rooms[inputs.selected]
        is_apart = self.planner.wants_views_apart(count, room)
        if is_apart and self._separable is None:
            separation = Separation(self.planner.calls, inputs.rows, self.device, self.tolerance)
            with visiting(separation.candidates, separation.visit):
                Pass(self, inputs.with_other_pixels(), None, False)
            self._separable = separation.separable()
        # oneDNN convolves with the channels last from PyTorch 1.12 on.
        turns = self.device.type == "cpu" and tuple(map(int, torch.__version__.split(".")[:2])) >= (1, 12)
        plan = self.planner.choose((is_apart and self._separable) or set(), count, room, turns)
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
        model's fits. If it does not, what the probe has read from the graph stands for it.
        """
        if inputs.selected in self._proven or not self.plan_in_use(inputs).changes:
            return
        other = inputs.with_other_pixels()

        def gradient_of(done: Pass) -> Tensor:
            return done.pull_back(random_like(done.outputs)).reshape(inputs.rows, -1)[list(inputs.selected)]

        untouched = Pass(self, other, None, self.proof_bytes(inputs) > 0)
        expected = gradient_of(untouched) if self.proof_bytes(inputs) > 0 else None

        def agrees(changed: ChangedModel) -> bool:
            is_cached = changed.plan.cached_bytes > 0
            try:
                if is_cached:  # The caches learn which rows stay.
                    Pass(self, inputs, changed, False)
                with closing(Pass(self, other, changed, True)) as done, changed.marking_skipped_gradients():
                    if not agree(done.outputs, untouched.outputs, self.tolerance):
                        return False
                    if expected is not None:
                        return agree([gradient_of(done)], [expected], GRADIENT_TOLERANCE)
                    return not is_cached or not gradient_of(done).isnan().any()
            except Exception:
                return False

        while self.plan_in_use(inputs).changes:
            try:
                if agrees(self._models[inputs.selected]):
                    break
                self._drop([self._first_to_differ(inputs, agrees)], inputs)
            except Deviation as deviation:
                self._drop([deviation.change], inputs)
        self._proven.add(inputs.selected)

    def _first_to_differ(self, inputs: Inputs, agrees: Any) -> Change:
        modules = [module for _, module in modules_of(self.model)]
        changes = sorted(
            self.plan_in_use(inputs).changes, key=lambda own: (list(Kind).index(own.kind), modules.index(own.module))
        )
        low, high = 0, len(changes)
        while high - low > 1:
            middle = (low + high) // 2
            plan = self.planner.plan_of(changes[:middle], len(inputs.selected))
            low, high = (middle, high) if agrees(self._changed(plan, inputs)) else (low, middle)
        return changes[low]

    def forward(self, inputs: Inputs, with_gradient: bool) -> Pass:
        while True:
            try:
                changed = self._models.get(inputs.selected) if inputs.selected in self._proven else None
                return Pass(self, inputs, changed, with_gradient)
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

    def _remedy(self, error: BaseException, inputs: Inputs) -> Any:
        """Pixels may take a model down a branch that no proof has seen. Raises the error if no plan can help."""
        if inputs.selected not in self._models:
            raise error
        plan = self.plan_in_use(inputs)
        suspects = [error.change] if isinstance(error, Deviation) else []
        is_short = is_out_of_memory(error)
        if not suspects and not is_short:
            suspects = [change for change in plan.changes if change.kind is Kind.LINKED]
        if not suspects and not is_short:
            raise error
        text = f"{type(error).__name__}: {error}"

        def remedy() -> None:
            if is_short:
                self._rooms[inputs.selected] = plan.total_bytes * 3 // 4
            self._drop(suspects, inputs)
            if self.plan_in_use(inputs).changes == plan.changes:
                raise MemoryError(text)
            self.prove(inputs)

        return remedy
