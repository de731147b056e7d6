"""Writes and reads the two kinds of file that Blindspot opens."""

from __future__ import annotations

import io
import json
import re
import sys
import warnings
from contextlib import ExitStack, contextmanager, redirect_stderr
from typing import IO, Any, Iterator, Sequence

import torch
from torch import Tensor, nn

from .arguments import fresh
from .borrowing import borrowed
from .card import RECORD, Card, sources
from .errors import ExportError, cause_of
from .outputs import flattened, match_outputs

FORMATS = ("pt2", "torchscript")
FIRST_PICKLE_FREE_PT2 = (2, 9)


def pytorch_version() -> tuple[int, ...]:
    return tuple(int(part) for part in torch.__version__.split(".")[:2])


def choose_format(model: nn.Module, wanted: str) -> str:
    if wanted not in ("auto", *FORMATS):
        raise ExportError(f"format cannot be {wanted!r}; choose from auto, {', '.join(FORMATS)}")
    obstacle = ""
    if isinstance(model, torch.jit.ScriptModule):
        obstacle = "the model is TorchScript already"
    elif pytorch_version() < FIRST_PICKLE_FREE_PT2:
        obstacle = f"Blindspot reads those of PyTorch 2.9 or newer, and this is {torch.__version__}"
    if wanted == "pt2" and obstacle:
        raise ExportError(f"cannot write a .pt2 archive: {obstacle}; choose the format 'torchscript'")
    return "torchscript" if obstacle or wanted == "torchscript" else "pt2"


@contextmanager
def recording(model: nn.Module, card: Card) -> Iterator[None]:
    """Flattens the outputs with a hook, since a wrapper would rename every module in Blindspot's reports."""

    def flatten(_module: nn.Module, _arguments: Any, output: Any) -> Any:
        match_outputs(card, output)
        return flattened(output)

    with ExitStack() as undo:
        undo.callback(model.register_forward_hook(flatten).remove)
        if hasattr(torch.backends, "mha"):  # Attention's fast path has no derivative.
            undo.callback(torch.backends.mha.set_fastpath_enabled, torch.backends.mha.get_fastpath_enabled())
            torch.backends.mha.set_fastpath_enabled(False)
        yield


@contextmanager
def without_torchscript_notices() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=r".*torch\.jit\..* is deprecated")
        # The tracer warns of every shape that it reads. The check finds the cases that matter.
        warnings.filterwarnings("ignore", category=torch.jit.TracerWarning)  # type: ignore[attr-defined]
        yield


def write_pt2(model: nn.Module, arguments: Sequence[Tensor], card: Card, file: IO[bytes]) -> list[bool]:
    inputs = fresh(arguments)
    shapes: Any = torch.export.ShapesCollection()
    for name, argument in zip(sources(card), inputs):
        if name == "points":
            shapes[argument] = {argument.dim() - 2: torch.export.Dim.DYNAMIC}
    # If it fails, PyTorch prints all the graph that it has so far.
    with recording(model, card), torch.enable_grad(), redirect_stderr(io.StringIO()) as printed:
        program = torch.export.export(model, inputs, dynamic_shapes=shapes if len(shapes) else None, strict=False)
    sys.stderr.write(printed.getvalue())
    program.example_inputs = None  # Six full views are 100 MB, and may be someone's licensed data.
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)
    torch.export.save(program, file, extra_files={RECORD: json.dumps(card)})
    return [bool(node.users) for node in program.graph.nodes if node.name in program.graph_signature.user_inputs]


def trace(model: nn.Module, arguments: Sequence[Tensor], card: Card) -> Any:
    inputs = list(fresh(arguments))
    # Gradients cost memory, but before PyTorch had a switch they were the only way off attention's fast path.
    needs_gradient = not hasattr(torch.backends, "mha") and any(
        isinstance(module, nn.MultiheadAttention) for module in nn.Module.modules(model)
    )
    # The trace shares the buffers, which must be put back before it is saved.
    with borrowed(model), recording(model, card), torch.set_grad_enabled(needs_gradient):
        index = sources(card).index("images")
        inputs[index] = inputs[index].requires_grad_(needs_gradient).clone()
        return torch.jit.trace(model, tuple(inputs), strict=False, check_trace=False)


def write_torchscript(model: nn.Module, arguments: Sequence[Tensor], card: Card, file: IO[bytes]) -> list[bool]:
    with without_torchscript_notices():
        script = model if isinstance(model, torch.jit.ScriptModule) else trace(model, arguments, card)
        torch.jit.save(script, file, _extra_files={RECORD: json.dumps(card)})
    return [bool(value.uses()) for value in script.graph.inputs()][1:]  # The first is the module.


def write(format: str, model: nn.Module, arguments: Sequence[Tensor], card: Card, file: IO[bytes]) -> list[bool]:
    """Returns whether the file reads each argument."""
    try:
        return (write_pt2 if format == "pt2" else write_torchscript)(model, arguments, card, file)
    except (ExportError, OSError, MemoryError):
        raise
    except Exception as error:
        cause = cause_of(error)
        if "Python function call" in cause or "backward hooks" in cause or re.search(r"\b_ext\b", cause):
            mend = (
                "write an autograd.Function or a hook with plain operators and detach(), and replace mmcv's operators "
                "with those in blindspot_export.ops"
            )
        elif ".numpy()" in cause:
            mend = "compute with tensors, since whatever passes through NumPy would stay as it is for the example"
        elif "unordered_map::at" in cause:
            mend = "turn off activation checkpointing, such as mmcv's with_cp"
        elif format == "pt2":
            mend = "if the model runs on these arguments, try the format 'torchscript'"
        else:
            mend = "if the model runs on these arguments, try exporting torch.jit.script(model)"
        raise ExportError(f"PyTorch could not export the model as {format} ({cause}); {mend}") from None


def load(format: str, file: IO[bytes]) -> nn.Module:
    """Only for files that were just written: PyTorch's loaders trust what they read."""
    if format == "pt2":
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", message="The given buffer is not writable")
            return torch.export.load(file).module()
    with without_torchscript_notices():
        script: nn.Module = torch.jit.load(file)
    return script
