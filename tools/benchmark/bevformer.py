"""The section on BEVFormer-base, which is exported as a user would and attacked on the real keyframe, with history."""

import cmath
import json
import math
import tempfile
from pathlib import Path

import numpy as np

from tools.benchmark.processes import Figures, peer, required
from tools.benchmark.setting import Setting, cost_row, header
from tools.benchmark.street_models import exported

# What the car is made to have done since the keyframe before.
MICROSECONDS, METRES, TURN = 500_000, (-1.5, -4.0), math.radians(3)
BUDGET = "6GiB"


def earlier_pose(pose: Figures, pivot: complex) -> Figures:
    """The whole rig moves as one, so the calibration stays as it is."""
    (w, x, y, z), (east, north, up) = pose["rotation"], pose["translation"]
    c, s = math.cos(-TURN / 2), math.sin(-TURN / 2)
    place = pivot + (complex(east, north) - pivot) * cmath.rect(1, -TURN) - complex(*METRES)
    rotation = [c * w - s * z, c * x - s * y, c * y + s * x, c * z + s * w]
    return {**pose, "rotation": rotation, "translation": [place.real, place.imag, up]}


def earlier_row(row: Figures) -> Figures:
    tokens: Figures = {key: f"before-{row[key]}" for key in ("token", "sample_token", "ego_pose_token") if key in row}
    return {**row, **tokens, "timestamp": row["timestamp"] - MICROSECONDS}


def write_scene(source: Path, root: Path) -> Path:
    """A data root of two keyframes from one of a single keyframe, whose images both have."""
    for name in ("samples", "expected-lidar2img.json"):
        (root / name).symlink_to(source / name)
    (folder,) = source.glob("v1.0-*")
    tables = {path.stem: json.loads(path.read_text()) for path in folder.glob("*.json")}
    lidar = next(row for row in tables["sample_data"] if "LIDAR_TOP" in row["filename"])
    now = next(row for row in tables["ego_pose"] if row["token"] == lidar["ego_pose_token"])
    pivot = complex(*now["translation"][:2])
    (root / "lidar-poses.json").write_text(json.dumps([earlier_pose(now, pivot), now]))
    tables["ego_pose"] += [earlier_row(earlier_pose(row, pivot)) for row in tables["ego_pose"]]
    for name in ("sample", "sample_data"):
        tables[name] += [earlier_row(row) for row in tables[name]]
    (root / folder.name).mkdir()
    for name, rows in tables.items():
        (root / folder.name / f"{name}.json").write_text(json.dumps(rows))
    return root


def compare(setting: Setting, config: str, *options: str) -> None:
    path, reference = setting.work / f"bevformer-{config}{''.join(options)}.pt2", setting.work / "eager.npy"
    model = exported(path, "bevformer", config, "--random-weights", *options)
    header(f"BEVFormer-{config}, random weights, with history", "Step", "Peak", "")
    with tempfile.TemporaryDirectory() as folder:
        scene = write_scene(setting.nuscenes, Path(folder))
        inputs = ("--model", model, "--scene", scene, "--frame", 1, "--loss", "box-class", "--budget", BUDGET)
        eager = required(peer("eager_bevformer", config, scene, reference, *options))
        theirs = cost_row("PyTorch, a checkpoint for each camera and layer", eager, f"clean loss {eager['loss']:.7f}")
        figures = required(setting.attack(*inputs, "--eps", "5/255", "--step-size", "0.1/255", "--steps", 2))
        required(setting.gradient(*inputs, repeat=1))
    share = np.mean(figures["step_seconds"][1:]) / theirs
    note = f"clean loss {figures['clean_loss']:.7f}; {setting.difference_from(reference)}; {share:.2f} of its time"
    cost_row(f"Blindspot, `--budget {BUDGET}`", figures, note)


def bevformer(setting: Setting) -> None:
    compare(setting, "base")
