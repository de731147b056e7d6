"""torchattacks' attacks on the inputs of the strength section.

reference_attacks.py resnet|demo SCENE pgd|mifgsm|apgd EPS STEPS COUNT
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import torchattacks
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from tools.benchmark.classifiers import PRETRAINED, Classifier
from tools.benchmark.processes import ROOT
from tools.demo.box_head import first_arguments
from tools.demo.rig import CAMERAS


class DemoAsClassifier(nn.Module):
    """The libraries want one label for an image. This has two logits whose cross-entropy is the demo's mean loss."""

    def __init__(self) -> None:
        super().__init__()
        demo = torch.export.load(ROOT / "resources/demo/model.pt2").module().requires_grad_(False)
        no_history = first_arguments()[1:]
        # Not a submodule, because an exported one refuses the eval() that torchattacks calls.
        self.run: Callable[[Tensor], Tensor] = lambda stacked: demo(stacked.unflatten(1, (-1, 3)), *no_history)["map"]
        self.labels = torch.empty(0)
        self.anchor = nn.Parameter(torch.empty(0))  # torchattacks takes its device from a parameter.

    def forward(self, stacked: Tensor) -> Tensor:
        lead = functional.cross_entropy(self.run(stacked), self.labels).expm1().log()
        return torch.stack([torch.zeros(()), lead])[None]


def read(files: list[Path]) -> Tensor:
    return torch.from_numpy(np.stack([np.asarray(Image.open(file)) for file in files])).permute(0, 3, 1, 2) / 255


def attack(model: nn.Module, images: Tensor, labels: Tensor, method: str, eps: float, steps: int) -> list[float]:
    """The mean loss before each step and after the last; for APGD, only the best."""
    if method == "apgd":
        return [torchattacks.APGD(model, eps=eps, steps=steps).attack_single_run(images, labels)[2].mean().item()]
    losses: list[float] = []
    hook = model.register_forward_hook(lambda _, __, z: losses.append(functional.cross_entropy(z, labels).item()))
    if method == "pgd":
        model(torchattacks.PGD(model, eps, eps / 4, steps, random_start=False)(images, labels))
    else:
        model(torchattacks.MIFGSM(model, eps, eps / 4, steps, decay=1.0)(images, labels))
    hook.remove()
    return losses


def main(name: str, scene: Path, method: str, eps: float, steps: int, count: int) -> None:
    torch.manual_seed(0)
    curves = []
    if name == "resnet":
        classifier = Classifier(PRETRAINED)
        for images in read(sorted(scene.iterdir())[:count]).contiguous().split(10):
            curves.append(attack(classifier, images, classifier(images).argmax(1), method, eps, steps))
    else:
        demo = DemoAsClassifier()
        for frame in sorted(scene.iterdir())[:count]:
            stacked = read([frame / f"{camera.name}.png" for camera in CAMERAS]).flatten(0, 1)[None]
            demo.labels = demo.run(stacked).argmax(1)
            curves.append(attack(demo, stacked, torch.zeros(1, dtype=torch.long), method, eps, steps))
    print(json.dumps({"losses": np.mean(curves, 0).tolist()}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3], float(sys.argv[4]), int(sys.argv[5]), int(sys.argv[6]))
