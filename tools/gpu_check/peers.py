"""The PyTorch ways of taking the yardstick's gradient on a GPU."""

import time

import torch
from torch import Tensor

from tools.benchmark import yardstick_model as yardstick
from tools.gpu_check.models import as_images, synthetic_lidar2img
from tools.gpu_check.ours import Figures


def build() -> yardstick.Yardstick:
    return yardstick.build(synthetic_lidar2img(yardstick.HEIGHT, yardstick.WIDTH))


def _measured(way: str, levels: Tensor, device: str, views: int, repeat: int) -> Figures:
    model, images = build(), as_images(levels).to(device)
    if way == "expert":
        yardstick.tune(model)
    model.to(device)
    cache: dict[int, list[Tensor]] = {}
    for _ in range(repeat):
        torch.cuda.synchronize(device)
        start = time.perf_counter()
        gradient = yardstick.gradient(model, images, way, list(range(views)), cache)
        torch.cuda.synchronize(device)
        seconds = time.perf_counter() - start
    return {
        "step_seconds": seconds,
        "reserved_bytes": torch.cuda.max_memory_reserved(device),
        "gradient": gradient.flatten().cpu(),
    }


def gradient(way: str, levels: Tensor, device: str, views: int, repeat: int, *, allows_tf32: bool = False) -> Figures:
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = allows_tf32
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats(device)
    try:
        return _measured(way, levels, device, views, repeat)
    except torch.OutOfMemoryError:
        return {"error": "out of memory"}
