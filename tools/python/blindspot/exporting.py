"""Exports a module that has been examined live, if that is proven to change nothing."""

from __future__ import annotations

import hashlib
import io
import logging
import warnings
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .hosting import name_of
from .live.comparing import agree
from .live.inputs import Inputs
from .live.memory import kibibytes
from .live.runner import Pass, Runner
from .live.state import borrowed
from .losses import WithLoss
from .scenes import has_short_batch, may_differ_in_size

KINDS_IN_BATCHES = ("labelled-images", "segmentation", "coco")


class MustStayLive(Exception):
    """The message says why, as a clause."""


def require_frames_alike(runner: Runner, inputs: Inputs, card: dict[str, Any], scene: Path, kind: str) -> None:
    """An export takes images of one size, and so a short batch with repeats. `kind` is the scene's."""
    steps = card.get("input", {})
    is_fixed = kind == "nuscenes" or any(np.size(steps.get(key, ())) > 1 for key in ("resize", "crop", "pad_to"))
    if not is_fixed and may_differ_in_size(scene):
        raise MustStayLive("the scene's images may differ in size, and an export takes one")
    if inputs.rows > 1 and (kind in KINDS_IN_BATCHES or has_short_batch(scene)) and minds_repeats(runner, inputs):
        raise MustStayLive("an export would fill a short batch with repeats, which would change its outputs or loss")


def minds_repeats(runner: Runner, inputs: Inputs) -> bool:
    if isinstance(runner.model, WithLoss):
        return True
    with borrowed(runner.model, runner.device):
        full = Pass(runner, inputs, None, False).outputs
        try:
            return not agree(Pass(runner, inputs.shortened(1, full), None, False).outputs, full, runner.tolerance)
        except Exception:  # It needs a full batch, so it gets the repeats live too.
            return False


def require_exportable(runner: Runner, inputs: Inputs) -> None:
    """What the exporter's check, on its one other frame, could miss or could not afford."""
    if isinstance(runner.model, WithLoss) and runner.model.has_targets:
        raise MustStayLive("its loss takes each frame's target")
    if inputs.full_outputs:
        raise MustStayLive("this frame is a short batch")
    if runner.why_unexamined:
        raise MustStayLive("its modules cannot be examined")
    if any(call.has_own_backward for call in runner.probe.root.descendants()):
        raise MustStayLive("it has a custom backward() or a gradient hook, which an export would lose")
    if runner.draws or runner.is_randomised:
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
                with runner.fresh(0, bridges=False):
                    report = export(runner.model, inputs.arguments(inputs.images), draft, card)
        except Exception as error:
            raise MustStayLive(f"it does not export ({str(error).splitlines()[0].split('. ')[0]})") from None
        if report.format == "torchscript" and any(call.reads_values for call in runner.probe.root.descendants()):
            raise MustStayLive("it reads a tensor's values in Python, which a trace would keep from one frame")
        digest = hashlib.sha256(draft.read_bytes()).hexdigest()[:16]
        path = folder / f"{name_of(runner.model)}-{digest}.{'pt2' if report.format == 'pt2' else 'pt'}"
        draft.replace(path)
    return path, f"its outputs are off by {report.output_error:.1g} and its gradient by {report.gradient_error:.1g}"
