"""The one call: validate, write, check, and only then put the file in place."""

from __future__ import annotations

import os
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping, Sequence

import torch
from torch import Tensor, nn

from . import formats
from .arguments import (
    as_arguments,
    describe_for_torchscript,
    describe_grey,
    describe_states,
    images_in,
    match_arguments,
    match_structure,
)
from .borrowing import borrowed
from .card import Card, validate_card
from .checking import BAKED_IN, CHECKS, compare, evaluate, warn_of_unread
from .errors import CheckError, ExportError, cause_of
from .nesting import Arguments
from .operators import require_known_operators
from .other_frame import frames_to_check


@dataclass(frozen=True)
class Report:
    """The errors are relative, in L2, against the eager model; None where they were not checked."""

    path: Path
    format: str
    output_error: float | None = None
    gradient_error: float | None = None

    def __str__(self) -> str:
        errors = {"outputs": self.output_error, "gradient": self.gradient_error}
        checks = [f"{name} " + ("not checked" if e is None else f"off by {e:.1g}") for name, e in errors.items()]
        return f"wrote {self.path} ({self.format}): {', '.join(checks)}"


def export(
    model: nn.Module,
    example_args: Tensor | Sequence[Any] | dict[str, Any],
    path: str | os.PathLike[str],
    card: Card | None = None,
    *,
    format: str = "auto",
    check: str = "gradient",
) -> Report:
    """Writes `model`, in eval mode and with `card` embedded, to `path`. The model is left as it was.

    example_args: the tensors that forward() takes, one for each entry of the card's "arguments", and in the same
        lists, tuples and dicts. A lone tensor or dict is one argument. The images are as the model sees them, after
        the card's "input" steps. All sizes are fixed, but for the number of points.
    format: "pt2", "torchscript", or "auto" for the first wherever Blindspot can read what this PyTorch writes.
    check: "gradient" reloads the file and compares its outputs and image gradient with the model's on another frame.
        "outputs" needs only the memory of inference, and refuses a model with a custom backward() or a gradient hook.
        "none" runs nothing that the export itself does not.

    Raises ExportError, or its subclasses CardError and CheckError.
    """
    card = validate_card({} if card is None else card)
    if not isinstance(model, nn.Module):
        mend = "; build the model, call its load_state_dict(), and pass that" if isinstance(model, Mapping) else ""
        raise ExportError(f"the model is a {type(model).__name__}, not a torch.nn.Module{mend}")
    if isinstance(model, (nn.DataParallel, nn.parallel.DistributedDataParallel)):
        model = model.module
    if check not in CHECKS:
        raise ExportError(f"check cannot be {check!r}; choose from {', '.join(CHECKS)}")
    is_automatic, format = format == "auto", formats.choose_format(model, format)
    arguments = as_arguments(example_args)
    match_structure(card.get("arguments", ["images"]), arguments)
    describe_grey(card, images_in(card, arguments))
    describe_states(card, arguments)
    if format == "torchscript":
        describe_for_torchscript(card, arguments)
    match_arguments(card, arguments)
    target = Path(path)
    if target.is_dir():
        raise ExportError(f"'{target}' is a folder; name a file")

    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file, borrowed(model):
            read = formats.write(format, model, arguments, card, file)
            file.flush()
            os.fsync(file.fileno())
        require_known_operators(draft)
        errors = () if check == "none" else verify(draft, format, model, arguments, card, check == "gradient")
        warn_of_unread(card, read)
        draft.replace(target)
    except formats.NeedsTorchScript:
        if not is_automatic:
            raise
        return export(model, example_args, path, card, format="torchscript", check=check)
    except OSError as error:
        raise ExportError(f"cannot write '{target}': {error.strerror or error}") from error
    finally:
        if draft.exists():
            draft.unlink()
    return Report(target, format, *errors)


def verify(
    path: Path, format: str, model: nn.Module, arguments: Arguments, card: Card, with_gradient: bool
) -> tuple[float, float | None]:
    frames = frames_to_check(card, arguments)
    try:
        expected = [evaluate(model, frame, card, with_gradient, watch=not with_gradient) for frame in frames]
    except ExportError:
        raise
    except Exception as error:
        raise CheckError(
            f"the model itself fails in the check ({cause_of(error)}); "
            "if memory ran out, choose the check 'outputs' or 'none'"
        ) from None
    try:
        with path.open("rb") as file:
            reloaded = formats.load(format, file)
        actual = [evaluate(reloaded, frame, card, with_gradient) for frame in frames]
    except (RuntimeError, AssertionError, IndexError, torch.jit.Error) as error:
        raise CheckError(
            f"the file fails on another frame, where the model runs ({cause_of(error)}). {BAKED_IN}"
        ) from None
    errors = []
    for result, wanted, frame in zip(actual, expected, ("another frame", "a scene's first frame")):
        errors.append(compare(result, wanted, frame))
    of_outputs, of_gradients = zip(*errors)
    return max(of_outputs), max(of_gradients) if with_gradient else None
