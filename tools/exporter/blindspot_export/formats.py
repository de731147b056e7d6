"""Writes and reads the two kinds of file that Blindspot opens."""

from __future__ import annotations

import io
import json
import re
import sys
import warnings
from contextlib import ExitStack, contextmanager, redirect_stderr
from typing import IO, Any, Iterator
from unittest import mock

import torch
from torch import nn

from .arguments import count_views, fresh, fresh_from, images_in
from .borrowing import borrowed
from .card import RECORD, Card
from .errors import ExportError, cause_of
from .nesting import Arguments, Path, tensors_in
from .outputs import flattened, match_outputs
from .rules import is_whole
from .sources import sources

FORMATS = ("pt2", "torchscript")
FIRST_PICKLE_FREE_PT2 = (2, 9)


class NeedsTorchScript(ExportError):
    """torchvision's batched_nms branches on the number of boxes. It sees to that in a trace, and not in a .pt2."""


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
def recording(model: nn.Module, card: Card, views: int) -> Iterator[None]:
    """Flattens the outputs with a hook, since a wrapper would rename every module in Blindspot's reports."""

    def flatten(_module: nn.Module, _arguments: Any, output: Any) -> Any:
        match_outputs(card, output, views)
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


@contextmanager
def allowing_empty_results() -> Iterator[None]:
    """torchvision tells torch.export that nms keeps two boxes or more, and the file would fail on fewer."""
    from torch._library.fake_impl import FakeImplCtx

    def any_size(context: Any, **bounds: Any) -> Any:
        return context.new_dynamic_size(**bounds)

    with mock.patch.object(FakeImplCtx, "create_unbacked_symint", any_size, create=True):
        yield


def write_pt2(model: nn.Module, arguments: Arguments, card: Card, file: IO[bytes]) -> set[Path]:
    inputs, views = fresh(arguments), count_views(card, arguments)
    shapes: Any = torch.export.ShapesCollection()
    for path, argument in tensors_in(inputs).items():
        if sources(card)[path] == "points":
            shapes[argument] = {argument.dim() - 2: torch.export.Dim.DYNAMIC}
    # If it fails, PyTorch prints all the graph that it has so far.
    with recording(model, card, views), torch.enable_grad(), redirect_stderr(io.StringIO()) as printed:
        dynamic = shapes if len(shapes) else None
        with allowing_empty_results():
            program = torch.export.export(model, inputs, dynamic_shapes=dynamic, strict=False)
    sys.stderr.write(printed.getvalue())
    program.example_inputs = None  # Six full views are 100 MB, and may be someone's licensed data.
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)
    torch.export.save(program, file, extra_files={RECORD: json.dumps(card)})
    nodes = [node for node in program.graph.nodes if node.name in program.graph_signature.user_inputs]
    return {path for path, node in zip(tensors_in(arguments), nodes) if node.users}


def trace(model: nn.Module, arguments: Arguments, card: Card) -> Any:
    # Gradients cost memory, but before PyTorch had a switch they were the only way off attention's fast path.
    needs_gradient = not hasattr(torch.backends, "mha") and any(
        isinstance(module, nn.MultiheadAttention) for module in nn.Module.modules(model)
    )
    pixels = images_in(card, arguments).detach().requires_grad_(needs_gradient)
    # The trace shares the buffers, which must be put back before it is saved.
    with borrowed(model), recording(model, card, count_views(card, arguments)), torch.set_grad_enabled(needs_gradient):
        return torch.jit.trace(model, fresh_from(pixels, card, arguments), strict=False, check_trace=False)


def is_read(value: Any, path: Path) -> bool:
    """Whether TorchScript may read what is at `path` in one of its values. To take it out is not yet to read it."""

    def is_read_by(node: Any) -> bool:
        if path and node.kind() in ("prim::TupleUnpack", "prim::ListUnpack"):
            return is_read(list(node.outputs())[int(path[0])], path[1:])
        if path and node.kind() in ("aten::__getitem__", "prim::TupleIndex"):
            key = list(node.inputs())[1].toIValue()
            if isinstance(key, str) or is_whole(key):
                return key == path[0] and is_read(node.output(), path[1:])
        return True

    return any(is_read_by(use.user) for use in value.uses())


def write_torchscript(model: nn.Module, arguments: Arguments, card: Card, file: IO[bytes]) -> set[Path]:
    with without_torchscript_notices():
        script = model if isinstance(model, torch.jit.ScriptModule) else trace(model, arguments, card)
        torch.jit.save(script, file, _extra_files={RECORD: json.dumps(card)})
    values = list(script.graph.inputs())[1:]  # The first is the module.
    return {
        (index, *path)
        for index, (value, argument) in enumerate(zip(values, arguments))
        for path in tensors_in(argument)
        if is_read(value, path)
    }


def write(format: str, model: nn.Module, arguments: Arguments, card: Card, file: IO[bytes]) -> set[Path]:
    """Returns the paths of the tensors that the file reads."""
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
        elif "Tracer cannot infer type" in cause:
            cause = "the tracer needs all that one list or dict holds to be of one type"
            mend = "pass a tuple in place of such a list, export a small wrapper, or choose the format 'pt2'"
        elif format == "pt2":
            mend = "if the model runs on these arguments, try the format 'torchscript'"
        else:
            mend = "if the model runs on these arguments, try exporting torch.jit.script(model)"
        is_in_nms = format == "pt2" and re.search(r"data-dependent.*torchvision.ops.boxes\.py", cause)
        refusal = NeedsTorchScript if is_in_nms else ExportError
        raise refusal(f"PyTorch could not export the model as {format} ({cause}); {mend}") from None


def load(format: str, file: IO[bytes]) -> nn.Module:
    """Only for files that were just written: PyTorch's loaders trust what they read."""
    if format == "pt2":
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", message="The given buffer is not writable")
            return torch.export.load(file).module()
    with without_torchscript_notices():
        script: nn.Module = torch.jit.load(file)
    return script
