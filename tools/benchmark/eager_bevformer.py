"""Times checkpointed eager PyTorch's PGD steps on BEVFormer, in the second frame of a scene from write_scene().

It prints one JSON line: the clean loss, the last step's seconds, and the process's peak resident memory.
"""

import argparse
import json
import math
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from blindspot_export.bevformer import CONFIGS, BEVFormer, Config, make_card, randomise
from blindspot_export.bevformer.attention import History
from blindspot_export.ops import ModulatedDeformConv2d
from blindspot_export.surround.backbone import Bottleneck
from blindspot_export.surround.rig import FULL_SIZE, padded
from tools.benchmark.processes import Figures, peak_resident_bytes
from tools.benchmark.yardstick import load_scene
from tools.benchmark.yardstick_model import recomputed

EPS, STEP_SIZE = 5 / 255, 0.1 / 255
MOST_BOXES, SHOWN_SCORE = 300, 0.3


def model_input(config: Config, pixels: Tensor) -> Tensor:
    """From RGB views in [0, 1]."""
    steps, (height, width), (rows, columns) = make_card(config, "")["input"], config.size, padded(config.size)
    if "resize" in steps:
        pixels = functional.interpolate(pixels, config.size, mode="bilinear")
    mean, deviation = (torch.tensor(steps[key]).view(3, 1, 1) for key in ("mean", "std"))
    images = ((pixels.flip(1) if steps["channels"] == "bgr" else pixels) * 255 - mean) / deviation
    return functional.pad(images, (0, columns - width, 0, rows - height))


def can_bus(pose: Figures, before: Figures, signals: Sequence[float] = (0.0,) * 9) -> Tensor:
    """From two rows of the table ego_pose. Without history, they are the same row."""

    def heading(row: Figures) -> float:
        w, x, y, z = row["rotation"]
        return math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)) % math.tau

    moved = [now - then for now, then in zip(pose["translation"], before["translation"], strict=True)]
    turn = math.degrees(heading(pose) - heading(before))
    return torch.tensor([[*moved, *[pose["rotation"][0]] * 4, *signals, heading(pose), turn]], dtype=torch.float32)


def box_class_loss(logits: Tensor) -> Tensor:
    """The loss box-class against the clean boxes, at the clean frame, where each box is its own match."""
    scores, pairs = logits.flatten().sigmoid().topk(min(MOST_BOXES, logits.numel()))
    pairs, classes = pairs[scores >= SHOWN_SCORE], logits.shape[-1]
    return functional.cross_entropy(logits.flatten(0, -2)[pairs // classes].double(), pairs % classes)


def share_among_threads(conv: ModulatedDeformConv2d) -> None:
    """ATen gives each image that it samples to one thread, so cut the channels into one image for each."""
    conv.deform_groups = parts = math.gcd(torch.get_num_threads(), conv.in_channels)
    whole = conv.convolve

    def convolve(x: Tensor, offset: Tensor, mask: Tensor) -> Tensor:
        return whole(x, offset.repeat(1, parts, 1, 1), mask.repeat(1, parts, 1, 1))

    conv.convolve = convolve  # type: ignore[method-assign]


def tune(model: BEVFormer) -> None:
    """What an expert does by hand: fold the batch norms, go channels-last, and checkpoint the encoder's layers."""
    blocks = [module for module in model.modules() if isinstance(module, Bottleneck)]
    for owner, number in ((model.img_backbone, 1), *((block, number) for block in blocks for number in (1, 2, 3))):
        conv = fuse_conv_bn_eval(getattr(owner, f"conv{number}"), getattr(owner, f"bn{number}"))
        if isinstance(conv, ModulatedDeformConv2d):
            share_among_threads(conv)
        setattr(owner, f"conv{number}", conv)
        setattr(owner, f"bn{number}", nn.Identity())
    for block in blocks:
        if block.downsample:
            block.downsample = nn.Sequential(fuse_conv_bn_eval(*block.downsample))
    for layer in model.pts_bbox_head.transformer.encoder.layers:
        layer.forward = partial(recomputed, layer.forward)
    model.requires_grad_(False).to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def map_of(model: BEVFormer, pixels: Tensor, lidar2img: Tensor, history: History) -> Tensor:
    """With a checkpoint for each camera."""

    def features(view: Tensor) -> list[Tensor]:
        image = model_input(model.config, view).contiguous(memory_format=torch.channels_last)
        levels: list[Tensor] = model.img_neck(model.img_backbone(image))
        return levels

    each = [recomputed(features, view) for view in pixels.split(1)]
    levels = [torch.cat(level) for level in zip(*each, strict=True)]
    return model.pts_bbox_head.encode(levels, lidar2img, padded(model.config.size), history)


def attack(config: Config, scene: Path, steps: int, gradient_file: Path) -> Figures:
    """The first step is from the clean frame, and its gradient is saved."""
    model = randomise(BEVFormer(config))
    tune(model)
    head, (views, lidar2img) = model.pts_bbox_head, load_scene(scene)
    clean = pixels = views[0]
    lidar2img[:, :2] *= torch.tensor([[config.size[1] / FULL_SIZE[1]], [config.size[0] / FULL_SIZE[0]]])
    before, now = json.loads((scene / "lidar-poses.json").read_text())
    first = head.history(can_bus(before, before), torch.zeros_like(head.bev_embedding.weight), torch.zeros(1))
    history = head.history(can_bus(now, before), map_of(model, clean, lidar2img, first), torch.ones(1))
    figures: Figures = {}
    for step in range(steps):
        start, pixels = time.perf_counter(), pixels.detach().requires_grad_()
        loss = box_class_loss(head.decode(map_of(model, pixels, lidar2img, history))[0])
        (gradient,) = torch.autograd.grad(loss, pixels)
        pixels = (pixels.detach() + STEP_SIZE * gradient.sign()).clamp_(clean - EPS, clean + EPS).clamp_(0, 1)
        figures["step_seconds"] = time.perf_counter() - start
        if step == 0:
            figures["loss"] = loss.item()
            np.save(gradient_file, gradient.numpy())
    return figures | {"peak_rss_bytes": peak_resident_bytes()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", choices=list(CONFIGS))
    parser.add_argument("scene", type=Path)
    parser.add_argument("gradient", type=Path, help="where to save the clean frame's gradient")
    parser.add_argument("--steps", type=int, default=2)
    parser.add_argument("--reduced", action="store_true")
    options = parser.parse_args()
    config = CONFIGS[options.config].reduced() if options.reduced else CONFIGS[options.config]
    print(json.dumps(attack(config, options.scene, options.steps, options.gradient)))


if __name__ == "__main__":
    main()
