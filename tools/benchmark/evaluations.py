"""The sections that set `evaluate` beside AutoAttack and SEA, and the corruptions beside imagecorruptions."""

import json
import sys
import time
import types
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from tools.benchmark.attacks import RESNET, crops, run
from tools.benchmark.espnet import EspNet
from tools.benchmark.processes import blindspot, peer, required
from tools.benchmark.setting import Setting, header, row

CROPS, SIDE, CROP_EPS = 100, 64, 0.18 / 255
STREET_SIZE, STREET_EPS = (256, 128), 1 / 255
# imagecorruptions' name for each, and its severities that are RoboBEV's three.
SHARED_CORRUPTIONS = {
    "bright": ("brightness", (2, 4, 5)),
    "motion-blur": ("motion_blur", (2, 4, 5)),
    "fog": ("fog", (2, 4, 5)),
    "snow": ("snow", (1, 2, 3)),
}


def timed_evaluation(setting: Setting, *words: object) -> tuple[float, float]:
    """The share of the clean prediction that is kept, and the whole command's seconds."""
    began = time.perf_counter()
    figures = run(setting, "evaluate", *words, "--against", "clean")
    return 1 - figures["changed_share"], time.perf_counter() - began


def autoattack(setting: Setting) -> None:
    model, scene = setting.classifier(RESNET, 10, SIDE, SIDE)[:2], crops(setting, CROPS, SIDE)
    header(f"ResNet-18, {CROPS} real crops", "Standing", "After AutoAttack", "Time", "AutoAttack's", "Ratio")
    for seed in range(3):
        kept, seconds = timed_evaluation(setting, *model, "--scene", scene, "--eps", CROP_EPS, "--seed", seed)
        theirs = required(peer("reference_evaluations", "autoattack", scene, CROP_EPS, seed))
        standing = round(kept * CROPS), round(theirs["kept"] * CROPS)
        row(
            f"Seed {seed}",
            *standing,
            f"{seconds:.0f} s",
            f"{theirs['seconds']:.0f} s",
            f"{seconds / theirs['seconds']:.2f}x",
        )


def real_views(setting: Setting) -> list[Path]:
    return sorted(setting.nuscenes.glob("samples/CAM*/*.jpg"))


def sea(setting: Setting) -> None:
    weights = setting.nuscenes.parent / "espnet-cityscapes/weights.npz"
    model, scene = setting.work / "espnet.pt2", setting.work / "small-streets"
    torch.export.save(torch.export.export(EspNet(weights), (torch.zeros(1, 3, *STREET_SIZE[::-1]),)), model)
    model.with_suffix(".json").write_text(json.dumps({"cameras": ["image"]}))
    scene.mkdir(exist_ok=True)
    for index, view in enumerate(real_views(setting)[::3]):
        Image.open(view).resize(STREET_SIZE).save(scene / f"{index}.png")
    header("ESPNet, two real views", "Pixels that keep their class", "Time")
    kept, seconds = timed_evaluation(setting, "--model", model, "--scene", scene, "--eps", STREET_EPS)
    row("evaluate", f"{kept:.2%}", f"{seconds:.0f} s")
    theirs = required(peer("reference_evaluations", "sea", scene, STREET_EPS, weights))
    row("SEA in eager PyTorch", f"{theirs['kept']:.2%}", f"{theirs['seconds']:.0f} s")


def their_corruption(image: np.ndarray[Any, Any], name: str, severity: int, seed: int) -> np.ndarray[Any, Any]:
    """Given BGR, as RoboBEV gives it. The library needs two names that NumPy 2 and setuptools have dropped."""
    sys.modules.setdefault("pkg_resources", types.SimpleNamespace(resource_filename=None))  # type: ignore[arg-type]
    vars(np)["float_"] = np.float64
    import imagecorruptions

    np.random.seed(seed)
    bgr = imagecorruptions.corrupt(np.ascontiguousarray(image[..., ::-1]), corruption_name=name, severity=severity)
    return np.asarray(bgr)[..., ::-1]


def corruptions(setting: Setting) -> None:
    scene, images = setting.work / "lone-view.png", setting.work / "corrupted"
    Image.open(real_views(setting)[3]).save(scene)
    model = setting.classifier("resnet18", 1, 900, 1600)[:2]
    header("Against imagecorruptions, 1600x900", "Equal values", "Largest difference")
    for name, (theirs, severities) in SHARED_CORRUPTIONS.items():
        differences = []
        for own, severity in enumerate(severities, 1):
            run(setting, "attack", *model, "--scene", scene, "--corruption", name, "--severity", own, "--seed", own)
            required(blindspot("export", setting.work / "runs.blindspot", "--images", images))
            ours = np.asarray(Image.open(next(images.glob("*.png")))).astype(int)
            differences.append(
                abs(ours - their_corruption(np.asarray(Image.open(scene)), theirs, severity, own * 1000003))
            )
        row(name, f"{np.mean(np.equal(differences, 0)):.3%}", f"{np.max(differences)}/255")
