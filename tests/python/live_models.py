"""Models that do not export, or that a change would break. They run from PyTorch 1.9 on."""

import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint


class Defence(torch.autograd.Function):
    """Rounds in NumPy, and has a backward pass that is no derivative of that."""

    @staticmethod
    def forward(ctx, images):
        ctx.save_for_backward(images)
        return torch.from_numpy(np.round(images.detach().numpy() * 16) / 16)

    @staticmethod
    def backward(ctx, gradient):
        return gradient * (0.5 + ctx.saved_tensors[0])


class Block(nn.Module):
    def __init__(self, width=8):
        super().__init__()
        self.first, self.norm = nn.Conv2d(width, width, 3, padding=1), nn.BatchNorm2d(width)
        self.second = nn.Conv2d(width, width, 3, padding=1)
        for values in (self.norm.running_mean, self.norm.running_var, self.norm.weight.data, self.norm.bias.data):
            values.uniform_(0.5, 1.5)

    def forward(self, maps):
        return (maps + self.second(self.norm(self.first(maps)).tanh())).tanh()


class Rig(nn.Module):
    """Six views through one backbone, and then together."""

    def __init__(self, block=Block, width=8):
        super().__init__()
        self.backbone = nn.Sequential(nn.Conv2d(3, width, 3, padding=1), block(width), block(width), block(width))
        self.fuse, self.mix, self.head = nn.Conv2d(6 * width, width, 1), Block(width), nn.Conv2d(width, 5, 1)

    def features(self, views):
        return self.backbone(views)

    def forward(self, images):
        _, _, _, height, width = images.shape
        maps = self.features(images[0])
        return self.head(self.mix(self.fuse(maps.reshape(1, -1, height, width))))[..., : min(height, width)]


class Unexportable(Rig):
    """A custom backward, a step through NumPy, a branch on the pixels, and state in attributes."""

    def __init__(self):
        super().__init__()
        self.memory = {"frames": [], "last": None}
        self.register_buffer("count", torch.zeros(()))

    def features(self, views):
        self.count += 1
        self.memory["frames"].append(views.shape)
        gain = float(np.median(views.detach().numpy())) + len(self.memory["frames"]) + float(self.count)
        maps = self.backbone(Defence.apply(views) * gain)
        self.memory["last"] = maps.detach()
        return maps if views.mean() > 0.3 else -maps


class Loose(Rig):
    """No one module is its backbone, and on bright images it reads what lies between two blocks."""

    def features(self, views):
        between = self.backbone[1](self.backbone[0](views))
        maps = self.backbone[3](self.backbone[2](between))
        return maps + between if views.mean() > 0.9 else maps


class MixingBlock(Block):
    def forward(self, maps):
        return super().forward(maps - maps.mean(0, keepdim=True))


class BranchingBlock(Block):
    """On noise, each view takes the side that the batch takes."""

    def forward(self, maps):
        return super().forward(maps if maps.abs().max() < 9 else maps / 9)


class ScalingBlock(Block):
    """The same, in tensors alone."""

    def forward(self, maps):
        return super().forward(maps / (maps.abs().max() / 9).clamp_min(1))


class TappingBlock(Block):
    """Reads what goes into its batch norm, with a gradient or without."""

    def forward(self, maps):
        between = self.first(maps)
        return self.second(self.norm(between)) + (between.detach() if self.is_detached else between)


class Flipping(Rig):
    def __init__(self, chance):
        super().__init__()
        self.chance = chance

    def features(self, views):
        views = (views * 4).round() / 4 + views - views.detach()  # So that sums are exact in any order.
        return self.backbone(views.flip(-1) if np.random.rand() < self.chance else views)


class MixedGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx, maps):
        return maps.clone()

    @staticmethod
    def backward(ctx, gradient):
        return gradient - gradient.mean(0, keepdim=True)


class GradientMixingBlock(Block):
    def forward(self, maps):
        return super().forward(MixedGradient.apply(maps))


class LeakingBlock(Block):
    def forward(self, maps):
        self.kept = self.first(maps)
        return super().forward(maps)


class Leaking(Rig):
    """Reads what a block has left in an attribute."""

    def __init__(self):
        super().__init__(LeakingBlock)

    def features(self, views):
        return self.backbone(views) + self.backbone[2].kept


class LeakingValues(Leaking):
    def features(self, views):
        return self.backbone(views) * self.backbone[2].kept.detach().mean()


class PeekingBlock(Block):
    def forward(self, maps):
        return super().forward(maps) * self.gate


class Peeking(Rig):
    """Hands its blocks a tensor through an attribute."""

    def __init__(self):
        super().__init__(PeekingBlock)

    def features(self, views):
        for block in self.backbone[1:]:
            block.gate = views.mean((1, 2, 3), keepdim=True) + 1
        return self.backbone(views)


class HookedBlock(Block):
    def forward(self, maps):
        maps = maps * 1
        if torch.is_grad_enabled():
            maps.register_hook(lambda gradient: gradient.abs())
        return super().forward(maps)


class ReentrantBlock(Block):
    def forward(self, maps):
        keywords = {} if torch.__version__.startswith(("1.9", "1.10")) else {"use_reentrant": True}
        return checkpoint(super().forward, maps, **keywords) if maps.requires_grad else super().forward(maps)


class OverwritingBlock(Block):
    def forward(self, maps):
        return self.second(self.first(maps.mul_(2)).relu_()) + 0


class CountingBlock(Block):
    def __init__(self, width):
        super().__init__(width)
        self.register_buffer("count", torch.ones(()))

    def forward(self, maps):
        self.count.data += 1
        return super().forward(maps * self.count)


class NoisyBlock(Block):
    def forward(self, maps):
        return super().forward(maps + 0.1 * torch.randn_like(maps) + np.random.rand())


class Reordering(Rig):
    """The backbone's rows are not in the cameras' order, and one holds two views."""

    def features(self, views):
        return self.backbone(torch.cat([views[:1] + views[5:], views[:5].flip(0)]))


class Merging(nn.Conv2d):
    """Its own train() changes what it computes, and writes to its weights."""

    def __init__(self):
        super().__init__(3, 4, 1)
        self.temperature = 1

    def train(self, mode=True):
        self.temperature = 1 if mode else 0.2
        self.weight.data += 0 if mode == self.training else -0.1 if mode else 0.1
        return super().train(mode)

    def forward(self, images):
        return super().forward(images) / self.temperature


def classifier():
    return nn.Sequential(
        nn.Conv2d(3, 8, 3), nn.ReLU(inplace=True), nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(32, 4)
    )


def segmenter():
    return nn.Sequential(nn.Conv2d(3, 8, 1), Block(), nn.Conv2d(8, 3, 1))


def unexportable():
    print("A model may print.")
    return Unexportable()


def heavy():
    model = Rig(width=32)
    model.backbone = nn.Sequential(model.backbone[0], *(Block(32) for _ in range(20)))
    return model


class Hoard(torch.autograd.Function):
    """Keeps memory that autograd does not know of."""

    @staticmethod
    def forward(ctx, maps):
        ctx.hoard = torch.ones(48 * 2**20, dtype=torch.uint8)
        return maps.clone()

    @staticmethod
    def backward(ctx, gradient):
        del ctx.hoard
        return gradient


class HoardingBlock(Block):
    def forward(self, maps):
        return super().forward(Hoard.apply(maps))


def hoarding():
    return nn.Sequential(nn.Conv2d(3, 8, 1), *(HoardingBlock() for _ in range(12)))


def from_checkpoint():
    model = Unexportable()
    model.head.bias.data += float(Path(os.environ["LIVE_CHECKPOINT"]).read_text())
    return model


def broken():
    raise KeyError("no such checkpoint")


def not_a_module():
    return {"weights": 1}


class Failing(Rig):
    """Fails as LIVE_FAILURE says in its fifth backward pass, and has a process of its own."""

    passes = 0

    def __init__(self):
        super().__init__()
        if "LIVE_PIDS" in os.environ:
            Path(os.environ["LIVE_PIDS"]).write_text(f"{os.getpid()} {subprocess.Popen(['sleep', '600']).pid}")

    def forward(self, images):
        logits = super().forward(images)
        if logits.requires_grad:
            logits.register_hook(self.fail)
        return logits

    def fail(self, _):
        Failing.passes += 1
        how = os.environ.get("LIVE_FAILURE") if Failing.passes == 5 else None
        if how == "raise":
            raise ZeroDivisionError("the fifth pass")
        if how:
            os.kill(os.getppid() if how == "worker" else os.getpid(), getattr(signal, how, signal.SIGKILL))
