"""The sections on TPVFormer and DETR, which are exported as a user would and attacked on the real keyframe."""

import json
import subprocess
import sys
from pathlib import Path

from tools.benchmark.processes import blindspot, peer, required
from tools.benchmark.setting import Setting, cost_row, header, row

# Where eager PyTorch's gradient fits in 16 GiB.
SMALL = ("--size", 180, 320, "--cells", 100, 100, 8)


def exported(path: Path, module: str, *words: object) -> Path:
    if not path.exists():
        command = [sys.executable, "-m", f"blindspot_export.{module}", *words, "--check", "none", "--out", path]
        subprocess.run([str(word) for word in command], check=True, stdout=sys.stderr)
    return path


def tpvformer(setting: Setting) -> None:
    header("TPVFormer, random weights", "Step", "Peak", "Against eager PyTorch")
    for config, budget in (("occupancy", "4GiB"), ("lidarseg", "6GiB")):
        model = exported(setting.work / f"{config}.pt2", "tpvformer", config, "--random-weights")
        inputs = ("--model", model, "--scene", setting.nuscenes, "--budget", budget)
        figures = required(setting.attack(*inputs, "--steps", 2))
        eager = required(peer("eager_tpvformer", config, setting.nuscenes))
        note = f"loss {figures['clean_loss']:.7f} and {eager['loss']:.7f}; attacked, {figures['final_loss']:.3f}"
        cost_row(f"{config}, full size, `--budget {budget}`", figures, note)

        model = exported(setting.work / f"{config}-small.pt2", "tpvformer", config, "--random-weights", *SMALL)
        figures = required(setting.gradient("--model", model, "--scene", setting.nuscenes))
        reference = setting.work / "eager.npy"
        eager = required(peer("eager_tpvformer", config, setting.nuscenes, *SMALL, "--gradient", reference))
        error = setting.distance_from(reference)
        note = f"loss {figures['clean_loss']:.7f} and {eager['loss']:.7f}; gradient {error:.2%} apart"
        cost_row(f"{config}, reduced", figures, note)


def detr(setting: Setting) -> None:
    model, stored = exported(setting.work / "detr.pt2", "detr"), setting.work / "figures.json"
    figures = required(setting.attack("--model", model, "--scene", setting.nuscenes, "--loss", "ce", "--vanish", "car"))
    required(blindspot("export", setting.work / "runs.blindspot", "--figures", stored))
    run = json.loads(stored.read_text())["runs"][0]
    car = run["spec"]["card"]["output"]["classes"].index("car")
    header("DETR, ten steps at 8/255", "Step", "Peak", "")
    cost_row("Six views at 800x450", figures)
    for stage in ("clean", "result", "rounded", "noise"):
        cells = run[stage]["class_cells"]
        row(stage, "", "", f"{cells[car]} cars, {run[stage]['class_kept'][car]} as before; {sum(cells[:-1])} boxes")
