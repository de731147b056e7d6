"""Trains the surround model on rendered streets."""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from tools.demo.model import FEATURES, SurroundModel
from tools.demo.render import render
from tools.demo.rig import HEIGHT, MIRRORED, WIDTH
from tools.demo.solids import Label
from tools.demo.street import Street

BATCH = 2
RARE_CLASS_WEIGHTS = torch.tensor([1.0, 1.0, 2.0, 1.0, 2.0, 4.0, 0.7])


def _example(seed: int) -> tuple[NDArray[np.uint8], ...]:
    frame = render(Street(seed), samples=1)
    half_size = frame.images.reshape(-1, HEIGHT // 2, 2, WIDTH // 2, 2, 3).mean((2, 4)).round().astype(np.uint8)
    return half_size, frame.pixel_labels[:, ::8, ::8], frame.map_labels


def with_noise(levels: Tensor) -> Tensor:
    """[n, 3, height, width] in [0, 255] to about [0, 1], tinted a little and with noise."""
    images = levels * ((0.9 + 0.2 * torch.rand(1, 3, 1, 1)) / 255)
    # Noise as large as the attack's, so that the demo's damage is due to the gradient and not to noise alone.
    return images + (torch.rand_like(images[:1]) - 0.5) * (0.07 * torch.rand(()))


def _batch(examples: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    chosen = torch.randint(len(examples[0]), (BATCH,))
    images, pixel_labels, map_labels = (part[chosen] for part in examples)
    for i in range(BATCH):
        if torch.rand(()) < 0.5:
            images[i] = images[i, list(MIRRORED)].flip(2)
            pixel_labels[i] = pixel_labels[i, list(MIRRORED)].flip(2)
            map_labels[i] = map_labels[i].flip(1)
    return with_noise(images.flatten(0, 1).permute(0, 3, 1, 2)), pixel_labels.flatten(0, 1).long(), map_labels.long()


def train(seeds: Sequence[int], steps: int) -> SurroundModel:
    with ProcessPoolExecutor() as pool:
        examples = [torch.from_numpy(np.stack(part)) for part in zip(*pool.map(_example, seeds), strict=True)]
    torch.manual_seed(0)
    model = SurroundModel()
    # Labelling the views as well teaches the backbone much sooner than the map alone does.
    view_head = nn.Conv2d(FEATURES, len(Label), 1)
    optimiser = torch.optim.AdamW([*model.parameters(), *view_head.parameters()], weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=steps, pct_start=0.1)
    for step in range(steps):
        images, pixel_labels, map_labels = _batch(examples)
        features = model.features(images)
        map_loss = functional.cross_entropy(model.lift(features)[2], map_labels, RARE_CLASS_WEIGHTS)
        loss = map_loss + 0.3 * functional.cross_entropy(view_head(features), pixel_labels)
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()
        if step % 200 == 0:
            print(f"step {step} of {steps}: map loss {map_loss.item():.3f}", flush=True)
    return model.eval().requires_grad_(False)
