"""The full-size workload, and the PyTorch ways of taking its input gradient.

The model has the shapes of TPVFormer's occupancy config with seeded random weights.
It leaves out DCNv2 and self-attention, so it measures cost, never robustness.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torch.utils.checkpoint import checkpoint

from tools.benchmark.resnet import RESNET_101, Bottleneck, ResNet

Call = Callable[..., Any]
HEIGHT, WIDTH, PADDED = 900, 1600, 928
DIM, HEADS, LEVELS, CLASSES = 256, 8, 4, 18
H, W, Z = 100, 100, 8
ANCHORS = (4, 32, 32)  # per query of the hw, zh and wz planes; two sampling points each


def pillars(plane: int) -> Tensor:
    """Homogeneous anchor points of one plane's queries, [queries, anchors, 4]."""
    spans = {"x": (-51.2, 51.2, W), "y": (-51.2, 51.2, H), "z": (-5.0, 3.0, Z)}
    axes = ("yxz", "zyx", "xzy")[plane]
    ticks = [lo + (torch.arange(n) + 0.5) * (hi - lo) / n for lo, hi, n in (spans[a] for a in axes[:2])]
    lo, hi, _ = spans[axes[2]]
    ticks.append(torch.linspace(lo + 0.5, hi - 0.5, ANCHORS[plane]))
    grid = dict(zip(axes, torch.meshgrid(*ticks, indexing="ij"), strict=True))
    return torch.stack([grid["x"], grid["y"], grid["z"], torch.ones_like(grid["x"])], -1).flatten(0, 1)


class PlaneAttention(nn.Module):
    """Deformable reads of the six feature pyramids by one plane's queries."""

    rows: Tensor
    share: Tensor
    uv: Tensor

    def __init__(self, plane: int, lidar2img: Tensor) -> None:
        super().__init__()
        self.points = 2 * ANCHORS[plane]
        self.offsets = nn.Linear(DIM, HEADS * LEVELS * self.points * 2)
        self.weights = nn.Linear(DIM, HEADS * LEVELS * self.points)
        projected = torch.einsum("cij,qaj->cqai", lidar2img, pillars(plane))
        depth = projected[..., 2:3]
        uv = projected[..., :2] / depth.clamp_min(1e-5) / torch.tensor([WIDTH, PADDED])
        seen = ((depth > 1e-5) & (uv > 0) & (uv < 1)).all(-1).any(-1)
        rows = seen.int().argsort(dim=1, descending=True, stable=True)[:, : int(seen.sum(1).max())]
        camera = torch.arange(6)[:, None]
        self.register_buffer("rows", rows.contiguous())
        self.register_buffer("share", (seen / seen.sum(0).clamp_min(1))[camera, rows])
        self.register_buffer("uv", uv[camera, rows].clamp(-2, 3).repeat_interleave(2, dim=2))

    def read(self, value: Tensor, offsets: Tensor, weights: Tensor) -> Tensor:
        height, width = value.shape[-2:]
        at = self.uv[:, None] + offsets / offsets.new_tensor([width, height])
        samples = F.grid_sample(value, (2 * at - 1).flatten(0, 1), align_corners=False)
        return (samples * weights.flatten(0, 1)[:, None]).sum(-1)

    def forward(self, query: Tensor, values: list[Tensor], call: Call) -> Tensor:
        picked = query[self.rows]
        n = picked.shape[1]
        offsets = self.offsets(picked).view(6, n, HEADS, LEVELS, self.points, 2).transpose(1, 2)
        weights = self.weights(picked).view(6, n, HEADS, -1).softmax(-1)
        weights = weights.view(6, n, HEADS, LEVELS, self.points).transpose(1, 2)
        total: Any = sum(call(self.read, v, offsets[:, :, :, i], weights[:, :, :, i]) for i, v in enumerate(values))
        total = total.view(6, DIM, n).transpose(1, 2) * self.share[..., None]
        return torch.zeros_like(query).index_add(0, self.rows.flatten(), total.flatten(0, 1))


class EncoderLayer(nn.Module):
    def __init__(self, lidar2img: Tensor) -> None:
        super().__init__()
        self.value, self.out = nn.Linear(DIM, DIM), nn.Linear(DIM, DIM)
        self.planes = nn.ModuleList(PlaneAttention(p, lidar2img) for p in range(3))
        self.norm1, self.norm2 = nn.LayerNorm(DIM), nn.LayerNorm(DIM)
        self.mlp = nn.Sequential(nn.Linear(DIM, 2 * DIM), nn.ReLU(), nn.Linear(2 * DIM, DIM))

    def forward(self, query: Tensor, pyramid: list[Tensor], call: Call) -> Tensor:
        values = [self.value(f.permute(0, 2, 3, 1)).permute(0, 3, 1, 2) for f in pyramid]
        values = [v.reshape(6 * HEADS, DIM // HEADS, *v.shape[-2:]) for v in values]
        parts = query.split([H * W, Z * H, W * Z])
        read = torch.cat([plane(q, values, call) for plane, q in zip(self.planes, parts, strict=True)])
        query = self.norm1(query + self.out(read))
        refined: Tensor = self.norm2(query + self.mlp(query))
        return refined


def direct(function: Call, *args: Any) -> Any:
    return function(*args)


def recomputed(function: Call, *args: Any) -> Any:
    return checkpoint(function, *args, use_reentrant=False)


class Yardstick(nn.Module):
    def __init__(self, lidar2img: Tensor) -> None:
        super().__init__()
        net = ResNet(RESNET_101)
        self.stem: Any = net.stem
        self.stages: Any = net.stages
        for block in net.modules():
            if isinstance(block, Bottleneck):
                nn.init.constant_(block.bn3.weight, 0.3)  # keeps random activations in range
        self.lateral = nn.ModuleList(nn.Conv2d(c, DIM, 1) for c in (512, 1024, 2048))
        self.smooth = nn.ModuleList(nn.Conv2d(DIM, DIM, 3, padding=1) for _ in range(3))
        self.extra = nn.Conv2d(DIM, DIM, 3, stride=2, padding=1)
        self.query = nn.Parameter(0.1 * torch.randn(H * W + Z * H + W * Z, DIM))
        self.layers = nn.ModuleList(EncoderLayer(lidar2img) for _ in range(3))
        self.decode = nn.Sequential(
            nn.Linear(DIM, 2 * DIM), nn.Softplus(), nn.Linear(2 * DIM, DIM), nn.Linear(DIM, CLASSES)
        )

    def features(self, images: Tensor, call: Call = direct) -> list[Tensor]:
        x = call(self.stem, F.pad((images - 0.45) / 0.225, (0, 0, 0, PADDED - HEIGHT)))
        maps = []
        for stage in self.stages:
            for block in stage:
                x = call(block, x)
            maps.append(x)
        maps = [conv(m) for conv, m in zip(self.lateral, maps[1:], strict=True)]
        for i in (1, 0):
            maps[i] = maps[i] + F.interpolate(maps[i + 1], scale_factor=2.0)
        maps = [conv(m) for conv, m in zip(self.smooth, maps, strict=True)]
        return [*maps, self.extra(maps[-1])]

    def head(self, pyramid: list[Tensor], outer: Call = direct, inner: Call = direct) -> Tensor:
        query = self.query
        for layer in self.layers:
            query = outer(layer, query, pyramid, inner)
        hw, zh, wz = query.split([H * W, Z * H, W * Z])
        voxels = hw.view(H, W, 1, DIM).transpose(0, 1) + zh.view(Z, H, DIM).transpose(0, 1) + wz.view(W, 1, Z, DIM)
        logits: Tensor = self.decode(voxels)
        return logits.permute(3, 0, 1, 2)[None]

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.features(images.flatten(0, 1)))


def build(lidar2img: Tensor) -> Yardstick:
    torch.manual_seed(0)
    return Yardstick(lidar2img).eval().requires_grad_(False)


def loss_of(logits: Tensor) -> Tensor:
    return F.cross_entropy(logits, logits.argmax(1))


def tune(model: Yardstick) -> None:
    """What an expert does by hand: fold the batch norms and go channels-last."""
    model.stem[0], model.stem[1] = fuse_conv_bn_eval(model.stem[0], model.stem[1]), nn.Identity()
    for block in (b for stage in model.stages for b in stage):
        for i in "123":
            setattr(block, f"conv{i}", fuse_conv_bn_eval(getattr(block, f"conv{i}"), getattr(block, f"bn{i}")))
            setattr(block, f"bn{i}", nn.Identity())
        if block.downsample is not None:
            block.downsample = fuse_conv_bn_eval(*block.downsample)
    model.requires_grad_(False).to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def gradient(model: Yardstick, images: Tensor, way: str, views: list[int], cache: dict[int, list[Tensor]]) -> Tensor:
    """plain: autograd. blocks: a checkpoint per block and layer. expert: per camera, frozen ones cached."""
    x = images[0].clone().requires_grad_()
    if way == "expert":
        for v in set(range(6)) - set(views) - set(cache):
            cache[v] = model.features(images[0, v : v + 1].contiguous(memory_format=torch.channels_last))
        each = [
            cache[v]
            if v in cache
            else recomputed(model.features, x[v : v + 1].contiguous(memory_format=torch.channels_last))
            for v in range(6)
        ]
        logits = model.head([torch.cat(level) for level in zip(*each, strict=True)], recomputed, recomputed)
    elif way == "compiled":
        logits = model(x[None])
    else:
        call = recomputed if way == "blocks" else direct
        logits = model.head(model.features(x, call), call)
    (grad,) = torch.autograd.grad(loss_of(logits), x)
    grad[[v for v in range(6) if v not in views]] = 0
    return grad
