"""The window at its fullest: six 1600x900 views, 300 boxes, 1,000 runs and an attack going."""

import json
import sqlite3
import warnings
from contextlib import closing
from pathlib import Path

import torch

from tools.benchmark.processes import blindspot, required
from tools.benchmark.setting import Setting, header, row
from tools.benchmark.window import time_crowded_window

BOXES = 300
RUNS = 1000
CLASSES = ["car", "truck", "bus", "trailer", "barrier", "pedestrian"]
VOXELS = 200, 200, 16


class Features(torch.nn.Module):
    """Random, and heavy enough to keep the worker busy between its messages."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = torch.nn.Sequential(
            torch.nn.Conv2d(3, 32, 8, 4), torch.nn.ReLU(), torch.nn.Conv2d(32, 50, 3, 2), torch.nn.AdaptiveAvgPool2d(1)
        )

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        features: torch.Tensor = self.layers(images)
        return torch.sin(300 * features.reshape(BOXES, 1))


class Crowd(torch.nn.Module):
    """Cars all round, each above the threshold. An attack moves them and changes their scores and classes."""

    def __init__(self) -> None:
        super().__init__()
        self.features = Features()
        angle, distance = torch.rand(BOXES) * 2 * torch.pi, 8 + 40 * torch.rand(BOXES)
        self.codes = torch.tensor([0, 0, 0.8, 1.5, 0.6, 0.5, 0, 1, 2, 0]).repeat(BOXES, 1)
        self.codes[:, :2] = torch.stack([distance * angle.cos(), distance * angle.sin()], 1)
        self.logits = 6 * torch.eye(len(CLASSES))[torch.randint(len(CLASSES), (BOXES,))] - 4
        self.signs = torch.randn(BOXES, len(CLASSES)).sign()

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        features = self.features(images)
        return (self.logits + 1.9 * features * self.signs)[None], (self.codes + 2 * features * torch.eye(10)[0])[None]


class Blocks(torch.nn.Module):
    """Ground with blocks on it, as large as Occ3D's grid."""

    def __init__(self) -> None:
        super().__init__()
        self.features = Features()
        self.logits = torch.nn.functional.interpolate(torch.randn(1, len(CLASSES), 25, 25, 4), VOXELS, mode="trilinear")
        self.logits[:, 0] += torch.linspace(-2, 3, VOXELS[2])

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.logits + 0.3 * self.features(images)[: len(CLASSES)].reshape(-1, 1, 1, 1)
        return logits


def _saved(model: torch.nn.Module, path: Path, output: dict[str, object]) -> Path:
    with warnings.catch_warnings(action="ignore"):
        torch.export.save(torch.export.export(model, (torch.rand(6, 3, 900, 1600),)), path)
    path.with_suffix(".json").write_text(json.dumps({"output": output | {"classes": CLASSES}}))
    return path


def _repeat_last_run(project: Path) -> None:
    with closing(sqlite3.connect(project)) as database, database:
        (last,) = database.execute("SELECT max(id) FROM runs").fetchone()
        for run in range(last + 1, RUNS + 1):
            ids = run, last
            database.execute("INSERT INTO runs SELECT ?, frame_id, spec, created, about FROM runs WHERE id = ?", ids)
            database.execute("INSERT INTO events SELECT NULL, ?, json, payload FROM events WHERE run_id = ?", ids)


def write_project(setting: Setting, project: Path) -> None:
    """crowded_window.cpp counts on the order of the runs."""
    torch.manual_seed(0)
    boxes = {"kind": "boxes3d", "code": "streampetr", "frame": "ego", "threshold": 0.5}
    voxels = {"kind": "birds-eye", "metres_per_cell": 0.4, "class_axis": 1, "empty_class": 0}
    detector = _saved(Crowd(), setting.work / "crowd.pt2", boxes)
    occupancy = _saved(Blocks(), setting.work / "blocks.pt2", voxels)
    runs: list[tuple[object, ...]] = [(detector, "--eps", f"{levels}/255") for levels in range(3, 9)]
    runs += [(occupancy,), (detector, "--region", "CAM_FRONT:700,400,64,64")]
    for words in runs:
        required(blindspot("attack", "--scene", setting.nuscenes, "--steps", 10, "--out", project, "--model", *words))
    _repeat_last_run(project)


def crowded(setting: Setting) -> None:
    project = setting.work / "crowded.blindspot"
    project.unlink(missing_ok=True)
    write_project(setting, project)
    figures = time_crowded_window(project)
    header(f"{figures['boxes']} boxes, {figures['runs']} runs", "Frames a second", "Longest stall")
    for name, stall in figures["stalls"].items():
        row(name, f"{figures['rates'][name]:.0f}" if name in figures["rates"] else "", f"{stall * 1000:.0f} ms")
    header("A stored run, slowest of three", "On screen", "With its attacked pixels")
    for name in ("six views", "a region"):
        row(f"An attack on {name}", f"{figures[name]:.2f} s", f"{figures[name + ', pixels']:.2f} s")
    print(f"The attack took {figures['steps']} steps meanwhile.")
