"""The section on live models, and the functions that serve them."""

import os
import statistics
import sys
from pathlib import Path

from torch import nn

from tools.benchmark.processes import ROOT, peer, required
from tools.benchmark.setting import Setting, cost_row, header, row, step_seconds

TURNS = 3


def untouched_yardstick() -> nn.Module:
    from tools.benchmark.yardstick import load_scene
    from tools.benchmark.yardstick_model import build

    return build(load_scene(Path(os.environ["BLINDSPOT_YARDSTICK_FRAME"]))[1])


def resnet() -> nn.Module:
    from tools.benchmark.classifiers import PRETRAINED, Classifier

    return Classifier(PRETRAINED)


def served(setting: Setting, function: str, card: Path | None = None) -> list[object]:
    os.environ.update(PYTHONPATH=str(ROOT), BLINDSPOT_YARDSTICK_FRAME=str(setting.nuscenes))
    file = setting.work / f"live_{function}.py"
    file.write_text(f"from tools.benchmark.live import {function}\n")
    file.with_suffix(".json").write_text(card.read_text() if card else "{}")
    return ["--model", f"{file}:{function}", "--python", sys.executable]


def live_yardstick(setting: Setting) -> None:
    inputs = *served(setting, "untouched_yardstick"), "--scene", setting.yardstick_scene()
    reference = setting.work / "expert.npy"
    header("Yardstick", "Step", "Peak", "")
    expert = required(setting.script("time", "expert", "--save", reference))
    seconds = cost_row("Expert, six views", expert)
    figures = required(setting.gradient(*inputs, "--budget", expert["peak_rss_bytes"]))
    note = f"{step_seconds(figures) / seconds:.2f}x the time; {setting.difference_from(reference)}"
    cost_row("Live, with the expert's peak as its budget", figures, note)


def live_resnet(setting: Setting) -> None:
    _, model, *scene = setting.classifier("resnet18.a1_in1k", 10, 224, 224)
    inputs = *served(setting, "resnet", Path(str(model)).with_suffix(".json")), *scene
    header("ResNet-18, batch 10, 224x224, 40 PGD steps", "torchattacks", "Live", "Ratio")
    ratios = []
    for turn in range(TURNS):
        theirs = step_seconds(required(peer("classifiers", "time", "torchattacks", Path(str(model)).parent, 40)))
        ours = step_seconds(required(setting.attack(*inputs, "--steps", 40)))
        ratios.append(ours / theirs)
        row(f"Turn {turn + 1}", f"{theirs:.3f} s", f"{ours:.3f} s", f"{ratios[-1]:.2f}x")
    row("Median", "", "", f"{statistics.median(ratios):.2f}x")
