"""Per-view classifiers, and the attack libraries on one of them.

classifiers.py export NAME FOLDER VIEWS HEIGHT WIDTH    writes model.pt2, its card, and a synthetic scene
classifiers.py time LIBRARY FOLDER STEPS                times PGD on ResNet-18 and that scene
classifiers.py eager NAME FOLDER GRADIENT               times the gradient in PyTorch, one view at a time, and saves it
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from PIL import Image
from torch import Tensor, nn

from tools.benchmark.processes import ROOT, peak_resident_bytes

PRETRAINED = "resnet18.a1_in1k"
TWO_STAGES = "resnet50-two-stages"
EPS, STEP_SIZE = 8 / 255, 2 / 255
EAGER_STEPS = 2


class Classifier(nn.Module):
    """Only PRETRAINED has trained weights; the others measure cost alone."""

    def __init__(self, name: str, size: tuple[int, int] = (224, 224)) -> None:
        super().__init__()
        torch.manual_seed(0)
        options: dict[str, Any] = {"img_size": size} if name.startswith(("vit", "swin")) else {}
        self.net = timm.create_model(name.split("-")[0], pretrained=name == PRETRAINED, **options)
        if name == TWO_STAGES:
            self.net.layer3, self.net.layer4, self.net.fc = nn.Identity(), nn.Identity(), nn.Linear(512, 1000)
        self.eval().requires_grad_(False)

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.net((images - 0.45) / 0.225)
        return logits


def export(name: str, folder: Path, views: int, height: int, width: int) -> None:
    (folder / "scene").mkdir(parents=True, exist_ok=True)
    cameras = [f"view{index:02}" for index in range(views)]
    for camera, source in zip(cameras, sorted((ROOT / "resources/demo").rglob("*.jpg")), strict=False):
        Image.open(source).resize((width, height)).save(folder / "scene" / f"{camera}.png")
    (folder / "model.json").write_text(json.dumps({"cameras": cameras}))
    program = torch.export.export(Classifier(name, (height, width)), (torch.zeros(views, 3, height, width),))
    torch.export.save(program, folder / "model.pt2")


def pgd_of(library: str, model: nn.Module, images: Tensor, steps: int) -> Callable[[], object]:
    labels = model(images).argmax(1)
    if library == "torchattacks":
        import torchattacks

        return lambda: torchattacks.PGD(model, EPS, STEP_SIZE, steps)(images, labels)
    if library == "foolbox":
        import foolbox

        descent = foolbox.attacks.LinfPGD(abs_stepsize=STEP_SIZE, steps=steps)
        return lambda: descent.run(foolbox.PyTorchModel(model, (0, 1)), images, labels, epsilon=EPS)
    from art.attacks.evasion import ProjectedGradientDescentPyTorch
    from art.estimators.classification import PyTorchClassifier

    wrapped = PyTorchClassifier(model, nn.CrossEntropyLoss(), images.shape[1:], 1000, clip_values=(0, 1))
    attack = ProjectedGradientDescentPyTorch(
        wrapped, eps=EPS, eps_step=STEP_SIZE, max_iter=steps, num_random_init=1, batch_size=len(images), verbose=False
    )
    return lambda: attack.generate(images.numpy(), labels.numpy())


def read_scene(folder: Path) -> Tensor:
    """With the channels last in memory."""
    pixels = np.stack([np.asarray(Image.open(file)) for file in sorted((folder / "scene").iterdir())])
    return torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255


def time_eager(name: str, folder: Path, saved: Path) -> None:
    images = read_scene(folder)
    model = Classifier(name, (images.shape[2], images.shape[3]))
    model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def gradient_of(view: Tensor) -> Tensor:
        logits = model(view.requires_grad_())
        return torch.autograd.grad(nn.functional.cross_entropy(logits, logits.argmax(1)) / len(images), view)[0]

    gradient_of(images[:1].clone())
    start = time.perf_counter()
    for _ in range(EAGER_STEPS):
        gradient = torch.cat([gradient_of(view.clone()) for view in images.split(1)])
    seconds = (time.perf_counter() - start) / EAGER_STEPS
    print(json.dumps({"step_seconds": seconds, "peak_rss_bytes": peak_resident_bytes()}))
    np.save(saved, gradient.numpy())


def time_library(library: str, folder: Path, steps: int) -> None:
    images, model = read_scene(folder).contiguous(), Classifier(PRETRAINED)
    pgd_of(library, model, images, 2)()
    attack = pgd_of(library, model, images, steps)
    start = time.perf_counter()
    attack()
    print(json.dumps({"step_seconds": (time.perf_counter() - start) / steps, "peak_rss_bytes": peak_resident_bytes()}))


if __name__ == "__main__":
    if sys.argv[1] == "export":
        export(sys.argv[2], Path(sys.argv[3]), *map(int, sys.argv[4:]))
    elif sys.argv[1] == "eager":
        time_eager(sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4]))
    else:
        time_library(sys.argv[2], Path(sys.argv[3]), int(sys.argv[4]))
