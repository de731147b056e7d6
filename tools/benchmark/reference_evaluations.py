"""The peers of the evaluation sections. Labels are the clean prediction.

reference_evaluations.py autoattack SCENE EPS SEED
reference_evaluations.py sea SCENE EPS WEIGHTS
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from tools.benchmark.classifiers import PRETRAINED, Classifier
from tools.benchmark.espnet import EspNet
from tools.benchmark.reference_attacks import read

# From logits, labels and the share of a phase's steps that are taken: the cells' losses, and those that steer the step.
Loss = Callable[[Tensor, Tensor, float], tuple[Tensor, Tensor]]


def autoattack(images: Tensor, eps: float, seed: int) -> float:
    from pyautoattack import AutoAttack

    model = Classifier(PRETRAINED)
    labels = model(images).argmax(1)
    attack = AutoAttack(model, eps=eps, seed=seed)
    attack.attacks_to_run = ["apgd-ce", "apgd-t", "square"]
    attacked = attack.run_standard_evaluation(images, labels)[0]
    return float((model(attacked).argmax(1) == labels).float().mean())


def masked_entropy(logits: Tensor, labels: Tensor, _: float) -> tuple[Tensor, Tensor]:
    plain = functional.cross_entropy(logits, labels, reduction="none")
    return plain * (logits.argmax(1) == labels), plain


def balanced_entropy(logits: Tensor, labels: Tensor, progress: float) -> tuple[Tensor, Tensor]:
    plain = functional.cross_entropy(logits, labels, reduction="none")
    return plain * torch.where(logits.argmax(1) == labels, 1 - progress / 2, progress / 2), plain


def jensen_shannon(logits: Tensor, labels: Tensor, _: float) -> tuple[Tensor, Tensor]:
    logs = logits.log_softmax(1)
    truth = torch.zeros_like(logs).scatter(1, labels[:, None], 1)
    middle = ((logs.exp() + truth) / 2).clamp_min(1e-30).log()
    divergence = (logs.exp() * (logs - middle) - truth * middle).sum(1) / 2
    return divergence, functional.nll_loss(logs, labels, reduction="none")


def masked_spherical(logits: Tensor, labels: Tensor, _: float) -> tuple[Tensor, Tensor]:
    plain = functional.nll_loss(functional.normalize(logits), labels, reduction="none")
    return plain * (logits.argmax(1) == labels), plain


class Apgd:
    """On one image. It returns the iterate of the lowest accuracy."""

    def __init__(self, model: nn.Module, clean: Tensor, loss: Loss) -> None:
        self.model, self.clean, self.loss = model, clean, loss
        self.labels = model(clean).argmax(1)

    def project(self, x: Tensor, eps: float) -> Tensor:
        return x.clamp(self.clean - eps, self.clean + eps).clamp(0, 1)

    def score(self, x: Tensor, progress: float) -> tuple[float, float, Tensor]:
        logits = self.model(x := x.detach().requires_grad_())
        followed, steering = self.loss(logits, self.labels, progress)
        accuracy = float((logits.argmax(1) == self.labels).float().mean())
        return accuracy, steering.mean().item(), torch.autograd.grad(followed.mean(), x)[0]

    def run(self, start: Tensor, eps: float, steps: int) -> tuple[float, Tensor]:
        x = previous = self.project(start, eps)
        accuracy, loss, gradient = self.score(x, 0)
        worst, peak, losses = (accuracy, x), (loss, x, gradient), [loss]
        size, was_halved, peak_at_check = 2 * eps, True, loss
        window = check = int(0.22 * steps)
        for taken in range(1, steps + 1):
            pull = 1 if taken == 1 else 0.75
            ahead = self.project(x + size * gradient.sign(), eps)
            x, previous = self.project(x + pull * (ahead - x) + (1 - pull) * (x - previous), eps), x
            accuracy, loss, gradient = self.score(x, taken / steps)
            losses.append(loss)
            worst = min((accuracy, x), worst, key=lambda point: point[0])
            peak = max(peak, (loss, x, gradient), key=lambda point: point[0])
            if taken == check:
                rises = sum(losses[-back] > losses[-back - 1] for back in range(1, window + 1))
                was_halved = rises <= 0.75 * window or (not was_halved and peak_at_check >= peak[0])
                peak_at_check = peak[0]
                if was_halved:
                    size, x, gradient = size / 2, peak[1], peak[2]
                window = max(window - max(int(0.03 * steps), 1), int(0.06 * steps))
                check += window
        return worst


def sea(model: nn.Module, image: Tensor, eps: float) -> float:
    """Croce, Singh and Hein, 2023, with the four losses and the 300 steps of their first release."""
    accuracies = []
    for loss in (masked_entropy, balanced_entropy, jensen_shannon, masked_spherical):
        attack, x = Apgd(model, image, loss), image + 2 * eps * (2 * torch.rand_like(image) - 1)
        for radius, steps in ((2, 90), (1.5, 90), (1, 120)):
            accuracy, x = attack.run(x, radius * eps, steps)
        accuracies.append(accuracy)
    return min(accuracies)


if __name__ == "__main__":
    torch.manual_seed(0)
    pixels, radius = read(sorted(Path(sys.argv[2]).rglob("*.png"))).contiguous(), float(sys.argv[3])
    began = time.perf_counter()
    if sys.argv[1] == "autoattack":
        kept = autoattack(pixels, radius, int(sys.argv[4]))
    else:
        kept = sum(sea(EspNet(Path(sys.argv[4])), image, radius) for image in pixels.split(1)) / len(pixels)
    print(json.dumps({"kept": kept, "seconds": time.perf_counter() - began}))
