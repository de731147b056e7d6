"""The sections on what the engine saves: other backbones, regions, small budgets, and one graph for all frames."""

import json
import os
import statistics
import tempfile
from pathlib import Path
from unittest import mock

from tools.benchmark import bevformer
from tools.benchmark.classifiers import TWO_STAGES
from tools.benchmark.processes import Figures, blindspot, peer, required
from tools.benchmark.setting import Setting, cost_row, gib, header, row, step_seconds
from tools.benchmark.street_models import SMALL, exported

BACKBONES = (
    "resnet50",
    "efficientnet_b0",
    "vit_small_patch16_224",
    "swin_tiny_patch4_window7_224",
    "convnext_tiny",
    "ese_vovnet39b",
)
ROUNDS = 3  # Taken in turn, since the machine's speed drifts.
LEFT, TOP, SIDE = 736, 386, 128
SWEPT_FRAMES = 3


def backbones(setting: Setting) -> None:
    header("Six 800x448 views", "PyTorch's step", "Ours", "Ratio", "PyTorch's peak", "Ours", "Ratio", "Gradients apart")
    reference = setting.work / "eager.npy"
    for name in BACKBONES:
        inputs = setting.classifier(name, 6, 448, 800)
        runs = [
            (
                required(peer("classifiers", "eager", name, Path(str(inputs[1])).parent, reference)),
                required(setting.gradient(*inputs, repeat=3)),
            )
            for _ in range(ROUNDS)
        ]
        theirs, ours = (statistics.median(step_seconds(run[side]) for run in runs) for side in (0, 1))
        their_peak, our_peak = runs[-1][0]["peak_rss_bytes"], runs[-1][1]["peak_bytes"]
        row(
            name,
            *(f"{theirs:.3g} s", f"{ours:.3g} s", f"{ours / theirs:.2f}x"),
            *(gib(their_peak), gib(our_peak), f"{our_peak / their_peak:.2f}x"),
            f"{setting.distance_from(reference):.1e}",
        )


def regions(setting: Setting) -> None:
    header("One 1600x900 view", "Step", "Peak", "")
    for name, inputs, camera in (
        ("Yardstick", setting.yardstick(), "CAM_FRONT"),
        ("ResNet-50's first two stages", setting.classifier(TWO_STAGES, 6, 900, 1600), "view00"),
    ):
        whole = cost_row(f"{name}, all of it", setting.gradient(*inputs, "--views", camera, repeat=4))
        (setting.work / "ours.npy").replace(reference := setting.work / "view.npy")
        figures = setting.gradient(*inputs, "--region", f"{camera}:{LEFT},{TOP},{SIDE},{SIDE}", repeat=4)
        apart = setting.distance_from(reference, slice(TOP, TOP + SIDE), slice(LEFT, LEFT + SIDE))
        cost_row(
            "A 128x128 region", figures, f"{step_seconds(figures) / whole:.2f}x; gradient {apart:.1e} from the view's"
        )


def small_budgets(setting: Setting) -> None:
    header("A gradient, random weights", "Step", "Peak", "")
    with tempfile.TemporaryDirectory() as folder:
        on_drive = "--scene", bevformer.write_scene(setting.nuscenes, Path(folder)), "--frame", 1, "--loss", "box-class"
        for name, words, scene, budget in (
            ("occupancy", ("tpvformer", "occupancy"), ("--scene", setting.nuscenes), "2GiB"),
            ("lidarseg", ("tpvformer", "lidarseg"), ("--scene", setting.nuscenes), "3.5GiB"),
            ("bevformer-base", ("bevformer", "base"), on_drive, "3GiB"),
        ):
            inputs = "--model", exported(setting.work / f"{name}.pt2", *words, "--random-weights"), *scene
            free = cost_row(f"{name}, no budget", required(setting.gradient(*inputs)))
            (setting.work / "ours.npy").replace(reference := setting.work / "free.npy")
            figures = required(setting.gradient(*inputs, "--budget", budget))
            note = f"{step_seconds(figures) / free:.2f}x; gradients {setting.distance_from(reference):.1e} apart"
            cost_row(f"{name}, `--budget {budget}`", figures, note)


def write_drive(source: Path, root: Path) -> Path:
    """One keyframe several times. The car has moved a little further between its sensors' shots in each."""
    (root / "samples").symlink_to(source / "samples")
    (folder,) = source.glob("v1.0-*")
    tables = {path.stem: json.loads(path.read_text()) for path in folder.glob("*.json")}
    latest = {name: tables[name] for name in ("sample", "sample_data", "ego_pose")}

    def moved(pose: Figures, metres: float) -> Figures:
        return {**pose, "translation": [pose["translation"][0] + metres, *pose["translation"][1:]]}

    for _ in range(SWEPT_FRAMES - 1):
        latest = {name: [bevformer.earlier_row(one) for one in rows] for name, rows in latest.items()}
        latest["ego_pose"] = [moved(pose, 0.05 * place) for place, pose in enumerate(latest["ego_pose"])]
        for name, rows in latest.items():
            tables[name] = tables[name] + rows
    (root / folder.name).mkdir()
    for name, rows in tables.items():
        (root / folder.name / f"{name}.json").write_text(json.dumps(rows))
    return root


def sweep(setting: Setting) -> None:
    header("One step a frame", "A frame after the first", "Its passes through the model", "Ratio")
    project, profile = setting.work / "runs.blindspot", setting.work / "profile.txt"
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, BLINDSPOT_PROFILE=str(profile)):
        drive = write_drive(setting.nuscenes, Path(folder))
        for name, options in (("occupancy-small", SMALL), ("occupancy", ())):
            model = exported(setting.work / f"{name}.pt2", "tpvformer", "occupancy", "--random-weights", *options)
            for path in (project, profile):
                path.unlink(missing_ok=True)
            figures = required(blindspot("sweep", "--model", model, "--scene", drive, "--steps", 1, "--out", project))
            passes = profile.read_text().strip().split("\n\n")
            later = "\n".join(passes[len(passes) // SWEPT_FRAMES :]).splitlines()
            in_model = sum(float(line.split()[-1]) for line in later) / (SWEPT_FRAMES - 1)
            frame = step_seconds(figures)
            row(f"TPVFormer, {name}", f"{frame:.3g} s", f"{in_model:.3g} s", f"{frame / in_model:.2f}x")
