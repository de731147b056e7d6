"""Answers a worker's requests. backend/attack/live/live_module.h says what each is for."""

from __future__ import annotations

import hashlib
import os
import platform
import socket
import traceback
from contextlib import ExitStack, nullcontext, suppress
from pathlib import Path
from typing import Any, Callable, ContextManager, Dict, List, Tuple

import torch
from torch import Tensor, nn

from . import accounts
from .comparing import OUTPUT_TOLERANCE, TF32_TOLERANCE
from .inputs import Inputs
from .link import PROTOCOL, Link, LinkClosed, type_name
from .memory import Meter, is_out_of_memory, keeping_heap
from .nesting import named_tensors, tensors_in
from .precision import allowing_tf32
from .runner import Pass, Runner
from .state import borrowed, is_half
from .wrapping import Forward, visiting

Message = Dict[str, Any]
Reply = Tuple[Message, List[Tensor]]
PLUMBING = (str(Path(__file__).parent), str(Path(nn.__file__).parent / "modules/module.py"), "<frozen importlib")


class Refusal(Exception):
    """The user can mend it, and the sentence says all."""


def traceback_of(error: BaseException) -> str:
    """Without our own frames, unless there are no others."""
    told = traceback.TracebackException.from_exception(error)
    told.stack[:] = [frame for frame in told.stack if not frame.filename.startswith(PLUMBING)] or told.stack
    return "".join(told.format()).rstrip()


class Server:
    def __init__(self, build: Callable[[], nn.Module], file: Path, function: str, *, is_guest: bool) -> None:
        """A guest shares its process with the user's other work, whose memory does not count."""
        self.runner: Runner | None = None
        self.inputs: Inputs | None = None  # A guest's, for its export.
        self.on_frame: Callable[[int], None] | None = None  # For a model whose loss depends on the frame.
        self._full_outputs: list[Tensor] = []
        self._build, self._file, self._function, self._is_guest = build, file, function, is_guest
        self._device = torch.device("cpu")
        self._meter = Meter(self._device, None)
        self._uses_tf32 = self._was_half = False
        self._signature: Any = None
        self._described: tuple[Any, list[str], list[Tensor]] = None, [], []
        self._resting_bytes = self._inference_bytes = self._calls_made = 0
        self._pass: Pass | None = None
        self._stack, self._while_roomy = ExitStack(), ExitStack()

    def serve(self, connection: socket.socket, last_request: str = "") -> None:
        """Until the worker goes, or asks that. The model is then as it was found."""
        with self._stack, self._while_roomy, suppress(LinkClosed):
            self._link = Link(connection)
            self._stack.callback(self._link.close)
            try:
                while True:
                    request, tensors = self._link.receive()
                    if request["do"] == last_request:
                        return
                    self._link.send(*self._answer(request, tensors))
            finally:
                self._end_pass()

    def _answer(self, request: Message, tensors: list[Tensor]) -> Reply:
        reply: Reply
        try:
            if request["do"] != "backward":
                self._end_pass()
            with self._precision():
                reply = getattr(self, "_" + request["do"])(request, tensors)
            tensors.clear()
        except Refusal as refusal:
            reply = {"refusal": str(refusal)}, []
        except (Exception, SystemExit) as error:
            reply = {"error": traceback_of(error), "out_of_memory": is_out_of_memory(error)}, []
        meter = self._meter
        memory = {"bytes": meter.now(), "peak_bytes": meter.peak(), "foreign_bytes": meter.foreign_bytes}
        meter.restart()
        return {**reply[0], **memory, "calls_made": self._calls_made}, reply[1]

    def _precision(self) -> ContextManager[None]:
        return allowing_tf32(self._uses_tf32) if self._device.type == "cuda" else nullcontext()

    def _end_pass(self) -> None:
        if self._pass is not None:
            self._pass.close()
        self._pass = None

    def _open(self, request: Message, _: list[Tensor]) -> Reply:
        if request["protocol"] != PROTOCOL:
            raise Refusal("is served by another release of the package blindspot than the program's; install that one")
        self._device = torch.device(request["device"])
        if self._device.type == "cuda" and (self._device.index or 0) >= torch.cuda.device_count():
            raise Refusal(f"runs in PyTorch {torch.__version__}, which has no {self._device}; give --device cpu")
        source = self._file.read_bytes()
        self._model = self._build()
        self._was_half = is_half(self._model)
        self._weight_bytes = accounts.weight_bytes(self._model)
        identity = accounts.digest(source, self._function, self._model)
        self._stack.enter_context(borrowed(self._model, self._device))
        self._meter = Meter(self._device, self._weight_bytes if self._is_guest else None)
        return {
            "sha256": identity,
            "source_sha256": hashlib.sha256(source).hexdigest(),
            "weight_bytes": self._weight_bytes,
            "versions": f"{torch.__version__} in Python {platform.python_version()}",
            "process": os.getpid(),
            "threads": torch.get_num_threads(),
            "is_double": any(weight.dtype == torch.float64 for weight in nn.Module.parameters(self._model)),
        }, []

    def _begin(self, request: Message, _: list[Tensor]) -> Reply:
        if self.runner is not None:
            self.runner.forget_job()
        self._meter.trim()
        return {}, []

    def _inputs(self, request: Message, tensors: list[Tensor]) -> Inputs:
        if self.on_frame is not None:
            self.on_frame(request["frame"])
        self._uses_tf32 = request["tf32"]
        given = iter(tensor.to(self._device) for tensor in tensors)
        leaves = [(own["path"], own["number"] if "number" in own else next(given)) for own in request["arguments"]]
        selected = tuple(request["selected"])
        inputs = Inputs(leaves, leaves[request["images"]][1], request["rows"], selected, request["seed"])
        if request["fillers"] and request["do"] == "describe":
            self._full_outputs = self._outputs_to_fill_with(inputs, request["fillers"], request["frame"])
        is_short = request["fillers"] and self._full_outputs
        return inputs.shortened(inputs.rows - request["fillers"], self._full_outputs) if is_short else inputs

    def _outputs_to_fill_with(self, full: Inputs, fillers: int, frame: int) -> list[Tensor]:
        """Empty if the model needs a full batch. It then gets the repeats, unless they would count in a loss."""

        def outputs_of(inputs: Inputs) -> list[Tensor]:
            with torch.no_grad(), borrowed(self._model, self._device):
                named = named_tensors(self._model(*inputs.arguments(inputs.images)))
                return inputs.filled_up([output.clone() for _, output in named])

        if self.on_frame is not None:
            self.on_frame(0)  # The first batch is a full one.
            outputs = outputs_of(full)
            self.on_frame(frame)
            return outputs
        try:
            return outputs_of(full.shortened(full.rows - fillers, outputs_of(full)))
        except Exception:
            return []

    def _examined(self) -> Runner:
        assert self.runner is not None
        return self.runner

    def _examine(self, inputs: Inputs, bridges: bool) -> Runner:
        def count(*_: Any) -> None:
            self._calls_made += 1

        tolerance = TF32_TOLERANCE if self._uses_tf32 else OUTPUT_TOLERANCE
        self._calls_made = 0
        self._meter.trim()
        before = self._meter.now()
        try:
            with self._precision():
                runner = Runner(self._model, inputs, bridges, tolerance)
        except Exception:  # How far it got tells which of the worker's guesses at its images was the best.
            counting = nn.modules.module.register_module_forward_hook(count)
            with counting, suppress(Exception), torch.no_grad(), borrowed(self._model, self._device):
                self._model(*inputs.arguments(inputs.images))
            raise
        self._meter.trim()
        self._resting_bytes = max(self._meter.now(), before)
        self._inference_bytes = self._meter.peak()
        return runner

    def _describe(self, request: Message, tensors: list[Tensor]) -> Reply:
        inputs = self._inputs(request, tensors)
        paths = [path for path, _ in inputs.leaves]
        signature = paths, inputs.images.shape, inputs.rows, request["bridges"], request["tf32"]
        sizes = signature, [getattr(leaf, "shape", leaf) for _, leaf in inputs.leaves]
        if self.runner is None or signature != self._signature:
            self.runner, self._signature = self._examine(inputs, request["bridges"]), signature
            self._described = sizes, self.runner.names, self.runner.output_likes
        runner, self.inputs = self.runner, inputs if self._is_guest else None
        runner.turn_to(inputs)
        if sizes != self._described[0]:
            done = runner.forward(inputs, False)
            self._described = sizes, done.names, [output.to("meta") for output in done.outputs]
        _, names, likes = self._described
        endings = dict(zip(runner.names, runner.probe.endings))
        sites = sorted(runner.straight_through.rounding) if runner.straight_through else []
        return {
            "outputs": [
                {"name": name, "shape": list(like.shape), "type": type_name(like), "ending": endings.get(name, "")}
                for name, like in zip(names, likes)
            ],
            "modules": [
                {"name": call.name, "shapes": [list(shape) for shape in call.output_shapes]}
                for call in accounts.watched_calls(runner)
            ],
            "is_randomised": runner.is_randomised,
            "was_widened": self._was_half,
            "has_half_precision": runner.probe.has_half_precision,
            "why_unexamined": runner.why_unexamined,
            "bridged": [f"{name} in {Path(file).name}, line {line}" for file, line, name in sites],
        }, []

    def _plan(self, request: Message, tensors: list[Tensor]) -> Reply:
        """With `proves`, the plan is the one that is left once its changes have been proven."""
        runner, inputs = self._examined(), self._inputs(request, tensors)
        image_bytes = inputs.images.numel() * inputs.images.element_size()
        fixed = self._resting_bytes + 2 * image_bytes  # With those that came: the model's copy, and their gradient.
        fixed += 3 * sum(like.numel() * like.element_size() for like in runner.output_likes)
        plan = runner.planner.plan_of((), 0)
        plain_bytes, step_bytes, proof_bytes = plan.step_bytes, 0, 0
        self._while_roomy.close()
        if request["takes_gradient"] and inputs.selected:
            room = request["room_bytes"] - fixed
            plan = runner.plan(inputs, max(room - request["unforeseen_bytes"], 0))
            if request["proves"] and plan.total_bytes <= room:
                runner.prove(inputs)
                plan = runner.plan_in_use(inputs)
            if not plan.changes and 2 * plan.total_bytes + request["unforeseen_bytes"] < room:
                self._while_roomy.enter_context(keeping_heap())
            step_bytes, proof_bytes = plan.step_bytes, runner.proof_bytes(inputs)
        inference_bytes = self._inference_bytes + (image_bytes if plan.changes else 0)  # A proof has other images too.
        return {
            "planned_bytes": max(fixed + step_bytes + plan.cached_bytes, fixed + proof_bytes, inference_bytes),
            "resting_bytes": fixed + plan.cached_bytes,
            "cached_bytes": plan.cached_bytes,
            "step_bytes": step_bytes,
            "plain_step_bytes": plain_bytes,
            "recomputed_share": plan.recomputed_share,
            "step_seconds": runner.forward_seconds * (2 + plan.recomputed_share),
            "modules": accounts.module_rows(runner, plan),
            "sentences": accounts.sentences_on(runner, plan),
        }, []

    def _forward(self, request: Message, tensors: list[Tensor]) -> Reply:
        done = self._examined().forward(self._inputs(request, tensors), request["takes_gradient"])
        self._pass = done if request["takes_gradient"] else None
        return {"names": done.names}, done.outputs

    def _backward(self, request: Message, tensors: list[Tensor]) -> Reply:
        done, self._pass = self._pass, None
        assert done is not None
        given = dict(zip(request["places"], tensors))
        return {}, [self._examined().backward(done, [given.get(place) for place in range(len(done.outputs))])]

    def _watch(self, request: Message, tensors: list[Tensor]) -> Reply:
        """An untouched pass. Each module's outputs go to the worker as they are made, since all would not fit."""
        runner = self._examined()
        waiting = {call.module: place for place, call in enumerate(accounts.watched_calls(runner))}

        def show(module: nn.Module, forward: Forward, args: Any, keywords: Any) -> Any:
            output = forward(*args, **keywords)
            if module in waiting:
                self._link.send({"module": waiting.pop(module)}, tensors_in(output))
                self._link.receive()
            return output

        with visiting(list(waiting), show):
            done = Pass(runner, self._inputs(request, tensors), None, False)
        return {"names": done.names}, done.outputs
