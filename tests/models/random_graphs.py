"""Seeded random graphs: branches, in-place writes, mixed views, odd sizes, strides, dilations and groups."""

import random

import torch
from torch import nn
from torch.nn import functional
from torchvision.ops import DeformConv2d

from tests.models.backbones import ChannelNorm


def write_in_place(x):
    y = x * 1.5
    alias = y.transpose(2, 3)
    y[:, ::2].mul_(x[:, :1].cos())
    y[-1, :, 1:].relu_()
    return alias.transpose(2, 3) + y


def sample(x):
    grid = (x[:, :2] + torch.linspace(-1, 1, x.shape[-1], dtype=x.dtype)).tanh().permute(0, 2, 3, 1) * 1.2
    return x + (functional.grid_sample(x, grid, align_corners=False) * x[:, -1:]).sum(3, keepdim=True)


UNARY = (
    functional.relu,
    lambda x: x.clone().relu_(),
    functional.silu,
    functional.gelu,
    functional.softplus,
    lambda x: functional.leaky_relu(x + 0.1, 0.2, inplace=True),
    lambda x: x - x.mean(0),
    lambda x: x + x.roll(1, 0),
    lambda x: x.softmax(0) + x,
    lambda x: x * x.mean((2, 3), keepdim=True).sigmoid(),
    lambda x: x.transpose(2, 3),
    lambda x: x.transpose(0, 1).flatten(1).tanh().view(x.shape[1], x.shape[0], *x.shape[2:]).transpose(0, 1),
    lambda x: functional.pad(x, (1, 0, 0, 2))[..., 1:, :],
    lambda x: functional.interpolate(x, (x.shape[2] + 3, x.shape[3] + 2), mode="bilinear"),
    lambda x: torch.cat(x.chunk(2, 1)[::-1], 1),
    write_in_place,
    sample,
)


class Tokenwise(nn.Linear):
    def forward(self, x):
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class RandomGraph(nn.Module):
    """Each step reads the newest value and one earlier one, so values fan out and branches meet again."""

    VIEWS, SIDES, FUNCTIONS = (1, 2, 3, 6), (19, 33), UNARY

    def __init__(self, seed):
        super().__init__()
        self.rng = random.Random(seed)
        torch.manual_seed(seed)
        self.shape = (self.rng.choice(self.VIEWS), 3, self.rng.randint(*self.SIDES), self.rng.randint(*self.SIDES))
        self.layers, self.steps = nn.ModuleList(), []
        values = [torch.rand(self.shape)]
        while len(self.steps) < 16:
            other = self.rng.randrange(len(values))
            step = self.pick_step(values[-1], values[other])
            value = step(values[-1], values[other]).detach()
            if min(value.shape[2:]) >= 8 and value.isfinite().all() and value.std((2, 3)).max() > 1e-3:
                self.steps.append((step, other))
                values.append(value)

    def pick_step(self, x, other):
        rng, kind = self.rng, self.rng.random()
        if kind < 0.35:
            function = rng.choice(self.FUNCTIONS)
            return lambda x, _: function(x)
        if kind < 0.55 and x.shape == other.shape:
            return rng.choice([lambda a, b: (a + b).relu(), lambda a, b: a * b.tanh(), lambda a, b: a - 2 * b])
        if kind < 0.55:
            return lambda a, b: torch.cat([a, functional.interpolate(b, a.shape[2:])[:, :4]], 1)
        layer = self.pick_layer(x.shape[1]).eval()
        self.layers.append(layer)
        return lambda x, _: layer(x)

    def pick_layer(self, channels):
        rng, kind = self.rng, self.rng.random()

        def pair(*choices):
            return rng.choice(choices), rng.choice(choices)

        groups = rng.choice([g for g in (1, 1, 2, 3, channels) if channels % g == 0])
        if kind < 0.55:
            outputs = groups * rng.randint(3, max(3, 24 // groups))
            layers = [
                nn.Conv2d(
                    channels,
                    min(outputs, max(groups, 24 // groups * groups)),
                    pair(1, 2, 3, 4),
                    pair(1, 1, 1, 2, 3),
                    pair(0, 1, 2, 3),
                    pair(1, 1, 1, 2),
                    groups,
                    bias=rng.random() < 0.5,
                )
            ]
            if rng.random() < 0.6:
                layers += [nn.BatchNorm2d(layers[0].out_channels), nn.ReLU(inplace=True)]
            return nn.Sequential(*layers)
        if kind < 0.7:
            pool = nn.MaxPool2d(pair(2, 3), pair(1, 2), pair(0, 1), pair(1, 2), ceil_mode=rng.random() < 0.5)
            return nn.Sequential(nn.ReLU(), pool) if rng.random() < 0.5 else pool
        if kind < 0.78:
            return nn.AvgPool2d(pair(2, 3), pair(1, 2), pair(0, 1), rng.random() < 0.5, rng.random() < 0.5)
        if kind < 0.9:
            return Tokenwise(channels, rng.randint(4, 20), bias=rng.random() < 0.5)
        return nn.GroupNorm(groups, channels) if rng.random() < 0.5 else nn.BatchNorm2d(channels)

    def forward(self, images):
        values = [images - 0.5]
        for step, other in self.steps:
            values.append(step(values[-1], values[other]))
        return values[-1]


class Deformable(nn.Module):
    """DCNv2, whose samples lie several cells away."""

    def __init__(self, channels, stride, dilation):
        super().__init__()
        self.predict = nn.Conv2d(channels, 27, 3, stride, dilation, dilation)
        self.convolve = DeformConv2d(channels, 6, 3, stride, dilation, dilation)
        nn.init.uniform_(self.predict.bias, -1, 1)

    def forward(self, x):
        offsets, mask = self.predict(x).split([18, 9], 1)
        return self.convolve(x, 4 * offsets, mask.sigmoid())


class LocalGraph(RandomGraph):
    """Larger maps, and only calls that read near by, so that cones and tiles go deep."""

    VIEWS, SIDES = (1, 2), (53, 80)
    FUNCTIONS = (
        functional.relu,
        functional.silu,
        functional.gelu,
        lambda x: x.softmax(1) + x,
        lambda x: functional.pad(x, (1, 0, 0, 2))[..., 1:, :],
        lambda x: functional.pad(x, (2, 1, 1, 2), mode="reflect"),
        lambda x: functional.interpolate(x, (x.shape[2] + 7, x.shape[3] - 2), mode="bilinear"),
        lambda x: torch.cat(x.chunk(2, 1)[::-1], 1),
        lambda x: x.flatten(2).transpose(1, 2).tanh().transpose(1, 2).reshape(x.shape),
        lambda x: x + torch.linspace(0, 1, x.shape[3], dtype=x.dtype),
    )

    def pick_layer(self, channels):
        rng, kind = self.rng, self.rng.random()
        if kind < 0.14:
            return Deformable(channels, rng.choice([1, 1, 2]), rng.choice([1, 2]))
        if kind < 0.22:
            return nn.ConvTranspose2d(channels, 5, rng.randint(2, 4), (1, rng.randint(1, 2)), rng.randint(0, 1))
        if kind < 0.3:
            return ChannelNorm(channels)
        layer = super().pick_layer(channels)
        return nn.Identity() if isinstance(layer, nn.GroupNorm) else layer
