"""Where the benchmark works, and how its sections print their tables."""

import json
import shutil
import statistics
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tools.benchmark.processes import Figures, blindspot, peer, required

GIB = 2**30


@dataclass
class Setting:
    work: Path
    nuscenes: Path

    def yardstick_scene(self) -> Path:
        scene = self.work / "yardstick-scene"
        scene.mkdir(exist_ok=True)
        for camera in json.loads((self.nuscenes / "expected-lidar2img.json").read_text())["cameras"]:
            shutil.copyfile(self.nuscenes / camera["image"], scene / Path(camera["image"]).name)
        return scene

    def yardstick(self) -> list[object]:
        """The words that give Blindspot the yardstick and its frame."""
        model = self.work / "yardstick.pt2"
        if not model.exists():
            required(self.script("export", model))
        return ["--model", model, "--scene", self.yardstick_scene()]

    def script(self, *words: object, timeout: float | None = None) -> Figures:
        return peer("yardstick", "--scene", self.nuscenes, *words, timeout=timeout)

    def classifier(self, name: str, views: int, height: int, width: int) -> list[object]:
        folder = self.work / f"{name}-{views}x{height}x{width}"
        if not (folder / "model.pt2").exists():
            required(peer("classifiers", "export", name, folder, views, height, width))
        return ["--model", folder / "model.pt2", "--scene", folder / "scene"]

    def attack(self, *words: object) -> Figures:
        project = self.work / "runs.blindspot"
        project.unlink(missing_ok=True)
        return blindspot("attack", *words, "--out", project)

    def gradient(self, *words: object, repeat: int = 2) -> Figures:
        return blindspot("gradient", *words, "--repeat", repeat, "--out", self.work / "ours.npy")

    def distance_from(self, reference: Path, rows: slice = slice(None), columns: slice = slice(None)) -> float:
        """The last gradient's, in relative L2."""
        ours, theirs = np.load(self.work / "ours.npy"), np.load(reference)
        ours, theirs = ours[..., rows, columns], theirs[..., rows, columns]
        return float(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs))

    def difference_from(self, reference: Path) -> str:
        return f"{self.distance_from(reference):.2%} from the expert's gradient"


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def gib(count: float) -> str:
    return f"{count / GIB:.2f} GiB"


def step_seconds(figures: Figures) -> float:
    """Blindspot's time is that of its steps after the first, as a peer's is."""
    times = figures["step_seconds"]
    seconds: float = statistics.mean(times[1:]) if isinstance(times, list) else times
    return seconds


def cost_row(name: str, figures: Figures, note: str = "") -> float:
    if "error" in figures:
        row(name, "", "", figures["error"])
        return float("nan")
    seconds = step_seconds(figures)
    row(name, f"{seconds:.3g} s", gib(figures.get("peak_bytes") or figures["peak_rss_bytes"]), note)
    return seconds
