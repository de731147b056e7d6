"""Eager PyTorch's ways of taking the gradient: the reference, and the time to beat."""

import time
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from blindspot_export.surround.backbone import Bottleneck
from blindspot_export.surround.rig import BGR_MEAN, padded
from blindspot_export.tpvformer import TPVFormer
from tools.benchmark import yardstick_model
from tools.benchmark.yardstick_model import recomputed
from tools.gpu_check.models import VIEWS, synthetic_lidar2img
from tools.gpu_check.worker import Json

Step = Callable[[], Tensor]


def yardstick() -> yardstick_model.Yardstick:
    return yardstick_model.build(synthetic_lidar2img(yardstick_model.HEIGHT, yardstick_model.WIDTH))


def yardstick_step(way: str, images: Tensor, views: int = VIEWS) -> Step:
    model = yardstick()
    if way == "expert":
        yardstick_model.tune(model)
    return partial(yardstick_model.gradient, model.to(images.device), images, way, list(range(views)), {})


def tpvformer_input(pixels: Tensor) -> Tensor:
    (height, width), (rows, columns) = pixels.shape[-2:], padded(pixels.shape[-2:])
    mean = torch.tensor(BGR_MEAN, device=pixels.device).view(3, 1, 1)
    return functional.pad(pixels.flip(-3) * 255 - mean, (0, columns - width, 0, rows - height))


def tpvformer_expert_step(model: TPVFormer, images: Tensor, lidar2img: Tensor) -> Step:
    """Batch norms folded, and a checkpoint for each camera and each of the encoder's layers. It changes the model."""
    for block in [module for module in model.modules() if isinstance(module, Bottleneck)]:
        for conv, norm in (("conv1", "bn1"), ("conv2", "bn2"), ("conv3", "bn3")):
            if type(getattr(block, conv)) is nn.Conv2d:
                setattr(block, conv, fuse_conv_bn_eval(getattr(block, conv), getattr(block, norm)))
                setattr(block, norm, nn.Identity())
    for layer in model.tpv_head.encoder.layers:
        layer.forward = partial(recomputed, layer.forward)
    model.requires_grad_(False).to(images.device)

    def features(view: Tensor) -> list[Tensor]:
        levels: list[Tensor] = model.img_neck(model.img_backbone(tpvformer_input(view)))
        return levels

    def step() -> Tensor:
        pixels = images[0].clone().requires_grad_()
        each = [recomputed(features, view) for view in pixels.split(1)]
        levels = [torch.cat(level) for level in zip(*each, strict=True)]
        planes = model.tpv_head(levels, lidar2img.to(images.device), *padded(images.shape[-2:]))
        return torch.autograd.grad(yardstick_model.loss_of(model.tpv_aggregator(planes, None)), pixels)[0]

    return step


def measure(make: Callable[[], Step], device: str, repeat: int, allows_tf32: bool = False) -> tuple[Json, Tensor]:
    """The figures of the last step, and its gradient."""
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = allows_tf32
    if device != "cpu":
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats(device)
    step = make()
    for _ in range(repeat):
        start = time.perf_counter()
        gradient = step()
        gradient.sum().item()  # Waits for a GPU.
        figures: Json = {"device": device, "step_seconds": time.perf_counter() - start}
    if device != "cpu":
        figures["reserved_bytes"] = torch.cuda.max_memory_reserved(device)
    return figures, gradient.cpu()
