"""Runs one case through the engine, and judges it by contiguous float64 autograd."""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from tools.operator_table.cases import Case, NotApplicable

TOLERANCE = 1e-4
# The samples are of the order of 1 or more. Results that are far smaller are zero on paper, and all rounding.
LEAST_NORM = 1e-2
REFUSALS = (RuntimeError, ValueError, IndexError, TypeError, AssertionError, torch.jit.Error)  # PyTorch's own.


@dataclass(frozen=True)
class Verdict:
    kind: str  # passed, refused, not applicable or FAILED
    reason: str = ""


class Engine:
    """The driver, which runs for as long as it can, since starting it takes longer than a hundred cases."""

    def __init__(self, program: Path, device: str, folder: Path) -> None:
        self.command, self.path = [str(program), device], folder / "case"
        self.model_file = self.path.with_suffix(".pt")
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def run(self, pixels: Tensor, seed: Tensor) -> tuple[str, str]:
        """The first word of its answer for the model file, and the rest."""
        assert self.process.stdin and self.process.stdout
        torch.cat([pixels.flatten(), seed.flatten()]).double().numpy().tofile(self.path.with_suffix(".in"))
        views, _, height, width = pixels.shape
        print(f'"{self.path}"', views, height, width, file=self.process.stdin, flush=True)
        if answer := self.process.stdout.readline():
            word, _, rest = answer.strip().partition(" ")
            return word, rest.removeprefix(f"The model file '{self.model_file}' ")
        if (status := self.process.wait()) == 2:
            raise SystemExit(f"The engine cannot use {self.command[1]}.")
        self.start()
        return "failed", f"the engine ended with status {status}"

    def results(self, outputs: int) -> tuple[Tensor, Tensor]:
        numbers = torch.from_numpy(np.fromfile(self.path.with_suffix(".out")))
        return numbers[:outputs], numbers[outputs:]


def autograd(model: Callable[[Tensor], Tensor], pixels: Tensor) -> tuple[Tensor, Tensor]:
    """The output, and the pixels' gradient for seed_for() it, both flat."""
    leaf = pixels.clone().requires_grad_()
    output = model(leaf)
    if output.requires_grad:
        output.backward(seed_for(output))
    return output.detach().flatten(), (torch.zeros_like(leaf) if leaf.grad is None else leaf.grad).flatten()


def seed_for(output: Tensor) -> Tensor:
    return torch.randn(output.shape, generator=torch.Generator().manual_seed(1)).to(output.dtype)


def error_of(found: tuple[Tensor, Tensor], expected: tuple[Tensor, Tensor]) -> float:
    """The larger relative L2 error, where the reference is finite."""
    errors = []
    for ours, theirs in zip(found, expected, strict=True):
        if ours.shape != theirs.shape:
            return float("inf")
        finite = theirs.isfinite()
        apart = (ours.double() - theirs)[finite].norm().nan_to_num(float("inf"), float("inf"))
        errors.append(float(apart / theirs[finite].norm().clamp(LEAST_NORM)))
    return max(errors)


def reference_of(spellings: list[Case]) -> tuple[Case, Tensor, tuple[Tensor, Tensor]]:
    """The first that PyTorch takes, its pixels, and its results."""
    for case in spellings:
        pixels = torch.rand(case.pixel_shape(), generator=torch.Generator().manual_seed(0))
        try:
            return case, pixels, autograd(case.model(torch.float64), pixels.double())
        except REFUSALS:
            continue
    raise NotApplicable("PyTorch refuses it " + ("in float64" if len(spellings) == 1 else "at another batch size"))


def compare_in(
    dtype: torch.dtype, engine: Engine, case: Case, pixels: Tensor, expected: tuple[Tensor, Tensor]
) -> Verdict:
    model = case.model(dtype)
    try:
        seed = seed_for(model(pixels))
        torch.jit.trace(model, (pixels,), check_trace=False).save(str(engine.model_file))
    except REFUSALS as problem:
        raise NotApplicable("TorchScript cannot trace or save it") from problem
    word, detail = engine.run(pixels, seed)
    if word == "unlike":
        raise NotApplicable(detail)
    error = error_of(engine.results(seed.numel()), expected) if word == "ran" else float("inf")
    if error <= TOLERANCE:
        if detail:
            return Verdict("FAILED", f"it is right, yet the run-time check finds {detail} wrong")
        return Verdict("passed", "" if dtype == torch.float32 else "in float64, as PyTorch's own float32 is inexact")
    if word == "ran" and dtype == torch.float32 and error_of(autograd(model, pixels), expected) > TOLERANCE / 10:
        return compare_in(torch.float64, engine, case, pixels, expected)
    try:
        saved_error = error_of(autograd(torch.jit.load(str(engine.model_file)), pixels), expected)
    except REFUSALS as problem:
        raise NotApplicable("PyTorch cannot run its own TorchScript of it") from problem
    if saved_error > TOLERANCE:
        raise NotApplicable("PyTorch's own TorchScript of it gives other numbers")
    if word == "refused":
        return Verdict("refused", detail)
    caught = f"; the run-time check finds {detail or 'nothing'} wrong"
    return Verdict("FAILED", f"off by {error:.2g}{caught}" if word == "ran" else detail)


def compare(engine: Engine, spellings: list[Case]) -> Verdict:
    try:
        case, pixels, expected = reference_of(spellings)
        if not expected[0].isfinite().any():
            raise NotApplicable("its result is not finite")
        return compare_in(torch.float32, engine, case, pixels, expected)
    except NotApplicable as reason:
        return Verdict("not applicable", str(reason))
