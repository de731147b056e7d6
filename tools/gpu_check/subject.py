"""A model as a .pt2 file with a synthetic frame, and its jobs."""

import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from blindspot_export.commands import NUSCENES_CAMERAS
from tools.gpu_check.results import Results
from tools.gpu_check.worker import Json, Run, run_job

# Gradients come back as float32. In float32, ReLUs near zero flip, and two right ones are about 0.7% apart.
FLOAT64_TOLERANCE, FLOAT32_TOLERANCE = 1e-6, 0.02


@dataclass(frozen=True)
class Setup:
    programs: Path
    device: str
    folder: Path
    results: Results
    is_small: bool

    def agree(self, what: str, ours: NDArray[np.float32], reference: Tensor, tolerance: float) -> None:
        expected = reference.double().flatten()
        apart = float((torch.from_numpy(ours).flatten() - expected).norm() / expected.norm())
        self.results.check(apart <= tolerance, f"{what}: off by {apart:.2g}, of {tolerance:g} allowed")


@dataclass
class Subject:
    setup: Setup
    levels: Tensor
    card: Json = field(default_factory=lambda: {"input": {"batch_axis": True}, "output": {"class_axis": 1}})
    calibration: Json = field(default_factory=dict)

    @property
    def file(self) -> Path:
        return self.setup.folder / "model.pt2"

    def save(self, model: nn.Module, *arguments: Tensor) -> None:
        torch.export.save(torch.export.export(model, arguments), self.file)

    def job(self, task: str, views: int = len(NUSCENES_CAMERAS), **spec: Any) -> Json:
        cameras = list(NUSCENES_CAMERAS)
        pixels = dict(zip(cameras, self.levels.numpy(), strict=True))
        usual = {"task": task, "model": str(self.file), "card": self.card, "device": self.setup.device}
        return {
            "spec": usual | {"selection": {"views": cameras[:views]}} | spec,
            "frame": {"cameras": cameras, "pixels": pixels, "calibration": self.calibration},
        }

    def run(self, job: Json, **options: Any) -> Run:
        return run_job(self.setup.programs / "blindspot-worker", job, **options)

    def gradient(self, variables: dict[str, str] | None = None, **spec: Any) -> Run:
        return self.run(self.job("gradient", **spec), variables=variables)

    def profile(self, **spec: Any) -> Json:
        """The seconds of the last step by phase, and by its costliest operators."""
        with tempfile.NamedTemporaryFile("r") as file:
            self.gradient({"BLINDSPOT_PROFILE": file.name}, **spec).values()
            lines = [one for one in file.read().split("\n\n") if "backward " in one][-1].strip().splitlines()
        phases: dict[str, float] = defaultdict(float)
        operators: dict[str, float] = defaultdict(float)
        for phase, name, seconds in map(str.split, lines):
            phases[phase] += float(seconds)
            operators[f"{name} {phase}"] += float(seconds)
        costliest = sorted(operators.items(), key=lambda item: -item[1])[:20]
        return {"calls": len(lines), "phases": phases, "operators": {name: round(time, 5) for name, time in costliest}}


def figures_of(run: Run) -> Json:
    if run.ended["outcome"] != "finished":
        return {"outcome": run.ended["outcome"], "message": run.ended["message"]}
    plan = run.last("planned").fields
    return {
        "step_seconds": run.all("step")[-1]["seconds"],
        "peak_bytes": run.ended["peak_bytes"],
        "planned_peak_bytes": plan["peak_bytes"],
        "context_bytes": max((sample["context_bytes"] for sample in run.all("memory")), default=0),
        "recomputed_share": plan["recomputed_share"],
        "warnings": [warning["code"] for warning in run.all("warning")],
    }
