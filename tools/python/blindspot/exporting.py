"""Exports a module that has been examined live, if that is proven to change nothing."""

from __future__ import annotations

import hashlib
import io
import logging
import warnings
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from .hosting import name_of
from .live.memory import kibibytes
from .live.runner import Inputs, Runner
from .live.state import borrowed
from .live.wrapping import replaced
from .losses import WithLoss, takes_target

READING_VALUES = ("__bool__", "__int__", "__float__", "__index__", "item", "tolist", "numpy", "__array__")


class MustStayLive(Exception):
    """The message says why, as a clause."""


def reads_values(runner: Runner, inputs: Inputs) -> bool:
    found = []

    def noting(method: Any) -> Any:
        def call(*args: Any, **keywords: Any) -> Any:
            found.append(method)
            return method(*args, **keywords)

        return call

    with runner.fresh(0), torch.no_grad(), ExitStack() as undo:
        for name in READING_VALUES:
            undo.enter_context(replaced(Tensor, name, noting(getattr(Tensor, name))))
        runner.model(*inputs.arguments(inputs.images))
    return bool(found)


def require_exportable(runner: Runner, inputs: Inputs) -> None:
    """What the exporter's check, on its one other frame, could miss or could not afford."""
    if isinstance(runner.model, WithLoss) and takes_target(runner.model.loss):
        raise MustStayLive("its loss takes each frame's target")
    if runner.why_unexamined:
        raise MustStayLive("its modules cannot be examined")
    if any(call.has_own_backward for call in runner.probe.root.descendants()):
        raise MustStayLive("it has a custom backward() or a gradient hook, which an export would lose")
    if runner.is_randomised:
        raise MustStayLive("it draws random numbers, so its export cannot be proven")
    is_on_gpu = runner.device.type == "cuda"
    total = torch.cuda.get_device_properties(runner.device).total_memory if is_on_gpu else 0
    free = (
        total - torch.cuda.memory_reserved(runner.device) if is_on_gpu else kibibytes("/proc/meminfo", "MemAvailable")
    )
    if 2 * runner.planner.plan_of((), inputs.rows).total_bytes > free:
        raise MustStayLive("proving its export would take the plain gradient, which needs too much memory")


def export_proven(runner: Runner, inputs: Inputs, card: dict[str, Any], folder: Path) -> tuple[Path, str]:
    """The file, and a clause on how it was proven. Raises MustStayLive."""
    require_exportable(runner, inputs)
    if torch.__version__.startswith("1.9."):
        raise MustStayLive("the exporter needs PyTorch 1.10")
    from ._export import export

    folder.mkdir(exist_ok=True)
    draft = folder / f".{id(runner):x}.draft"
    with ExitStack() as stack:
        stack.enter_context(borrowed(runner.model, runner.device))
        stack.callback(draft.unlink, missing_ok=True)
        stack.callback(logging.disable, logging.root.manager.disable)
        logging.disable()  # torch.export logs at length why it fails.
        try:
            with warnings.catch_warnings(), redirect_stderr(io.StringIO()), redirect_stdout(io.StringIO()):
                warnings.simplefilter("ignore")
                with runner.fresh(0):
                    report = export(runner.model, inputs.arguments(inputs.images), draft, card)
        except Exception as error:
            raise MustStayLive(f"it does not export ({str(error).splitlines()[0].split('. ')[0]})") from None
        if report.format == "torchscript" and reads_values(runner, inputs):
            raise MustStayLive("it reads a tensor's values in Python, which a trace would keep from one frame")
        digest = hashlib.sha256(draft.read_bytes()).hexdigest()[:16]
        path = folder / f"{name_of(runner.model)}-{digest}.{'pt2' if report.format == 'pt2' else 'pt'}"
        draft.replace(path)
    return path, f"its outputs are off by {report.output_error:.1g} and its gradient by {report.gradient_error:.1g}"
