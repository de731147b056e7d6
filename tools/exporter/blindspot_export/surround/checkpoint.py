"""Reads the official checkpoints without running anything that they name."""

from __future__ import annotations

import os
import pickle
import re
from typing import Any, Iterable

import torch
from torch import Tensor, nn

from ..errors import ExportError
from ..formats import pytorch_version

FIRST_SAFE_LOADER = (2, 6)

# Training stores its best scores beside the weights, as NumPy numbers.
NUMPY_NAMES = (
    "numpy.dtype",
    "numpy.ndarray",
    *(f"numpy.{core}.multiarray.{name}" for core in ("core", "_core") for name in ("scalar", "_reconstruct")),
)


class Ignored:
    """Takes the place of an object that is not needed, so that it is never built."""

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


def read_weights(path: str | os.PathLike[str]) -> dict[str, Tensor]:
    if pytorch_version() < FIRST_SAFE_LOADER:
        raise ExportError(
            f"PyTorch {torch.__version__} cannot open a checkpoint without running code from it; "
            "use 2.6 or newer, which this model allows since it needs no mmcv"
        )
    try:
        with torch.serialization.safe_globals([(Ignored, name) for name in NUMPY_NAMES]):
            stored = torch.load(path, map_location="cpu", weights_only=True)
    except OSError as error:
        raise ExportError(f"cannot read the checkpoint '{path}': {error.strerror or error}") from error
    except Exception as error:  # A damaged pickle fails in any number of ways.
        named = re.search(r"GLOBAL (\S+)", str(error)) if isinstance(error, pickle.UnpicklingError) else None
        if named:
            raise ExportError(
                f"the checkpoint '{path}' holds a {named.group(1)}, which is never unpickled; "
                "where it was trained, save the weights alone with torch.save(model.state_dict(), path)"
            ) from error
        raise ExportError(f"'{path}' is truncated, or not a checkpoint from torch.save; copy it again") from error
    weights = stored.get("state_dict", stored) if isinstance(stored, dict) else None
    if not isinstance(weights, dict) or not all(isinstance(value, Tensor) for value in weights.values()):
        raise ExportError(f"'{path}' is neither a state dict nor a dict with one under 'state_dict'")
    return {re.sub(r"^module\.", "", str(key)): value for key, value in weights.items()}


def some_of(problem: str, keys: Iterable[str]) -> list[str]:
    listed = list(keys)
    return [f"{len(listed)} {problem}, such as {listed[0]}"] if listed else []


def load_strictly(model: nn.Module, path: str | os.PathLike[str], mend: str) -> None:
    """Every key and shape must match. Raises ExportError, which ends in `mend`, and then the model is unchanged."""
    given, wanted = read_weights(path), model.state_dict()
    misshapen = (
        f"{key}, {list(given[key].shape)} instead of {list(tensor.shape)}"
        for key, tensor in wanted.items()
        if key in given and given[key].shape != tensor.shape
    )
    problems = [
        *some_of("missing", (key for key in wanted if key not in given)),
        *some_of("unexpected", (key for key in given if key not in wanted)),
        *some_of("of another shape", misshapen),
    ]
    if problems:
        raise ExportError(f"the tensors in '{path}' do not fit this config: {'; '.join(problems)}. {mend}")
    model.load_state_dict(given, strict=True)
