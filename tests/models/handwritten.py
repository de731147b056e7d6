"""Models that each lean on one thing that the engine must get right."""

import torch
from torch import nn
from torch.nn import functional

VIEWS = 6
RIG = (1, VIEWS, 3, 27, 38)


class Block(nn.Module):
    def __init__(self, inputs, outputs, stride=1):
        super().__init__()
        self.path = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True),
            nn.Conv2d(outputs, outputs, 3, 1, 1),
            nn.BatchNorm2d(outputs),
        )
        self.shortcut = nn.Conv2d(inputs, outputs, 1, stride) if inputs != outputs else nn.Identity()

    def forward(self, x):
        y = self.path(x)
        y += self.shortcut(x)
        return y.relu_()


class Residual(nn.Module):
    """A per-view classifier in the manner of ResNet."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 20, 7, 2, 3), nn.BatchNorm2d(20), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        self.blocks = nn.Sequential(Block(20, 20), Block(20, 70, 2), Block(70, 70), nn.MaxPool2d(2, ceil_mode=True))
        self.classify = nn.Linear(70, 5)

    def forward(self, images):
        features = self.blocks(self.stem((images.flatten(0, 1) - 0.45) / 0.2))
        return self.classify(functional.adaptive_avg_pool2d(features, 1).flatten(1))


class Between(nn.Module):
    """Applies `step` to [views, 8, h, w] features between two convolutions."""

    def __init__(self, step, *layers):
        super().__init__()
        self.step, self.layers = step, nn.ModuleList(layers)
        self.first, self.last = nn.Conv2d(3, 8, 3, 2), nn.Conv2d(8, 4, 3)

    def forward(self, images):
        return self.last(self.step(self.first(images[0]), *self.layers).tanh())


def write_through_views(x):
    early, flat = x[:, :4], x.view(VIEWS, -1)
    x[:, 1:3] *= 2
    x[2].add_(x[0].clone().sin())
    x.permute(0, 2, 3, 1)[..., 5] = 0.5
    flat[:, ::3].neg_()
    x.reshape(-1)[:7].zero_()
    x.transpose(1, 2).reshape(-1).zero_()  # A copy, so x must not change.
    functional.dropout(x, training=False).mul_(1.5)  # Not a copy.
    return x + torch.cat([early, early], 1)


def fill_by_index(x):
    slots = x.new_zeros(x.shape)
    rows = torch.tensor([4, 1, 7])
    for view in range(VIEWS):
        slots[view, rows] += x[VIEWS - 1 - view, :3]
        slots[view, 0] = x[view, 5] ** 2
    slots.unsqueeze_(0).squeeze_(0)
    return slots.masked_fill_(x > 0.4, -1.0) + x.as_strided(x.shape, (0, *x.stride()[1:]), x[0].numel())


def attend(x, projection, norm):
    tokens = norm(x.flatten(2).transpose(1, 2))
    query, key, value = projection(tokens).unflatten(2, (3, 2, 4)).permute(2, 0, 3, 1, 4)
    fused = functional.scaled_dot_product_attention(query, key, value)
    mask = torch.full((tokens.shape[1],) * 2, float("-inf"), dtype=x.dtype).triu(1)
    spelt_out = (query @ key.transpose(-1, -2) / 2 + mask).softmax(-1) @ value
    return functional.gelu(fused + spelt_out).transpose(2, 3).reshape(x.shape)


def loop_over_cameras(x, layer):
    front, *_ = x.split(1)
    return torch.stack([layer(view[None])[0] for view in x.unbind(0)]) * x[-1] + x[2:3] + front


class OverwritesItsInput(Residual):
    def forward(self, images):
        return super().forward(images.mul_(2).sub_(0.5))


class SeveralOutputs(Residual):
    def forward(self, images):
        logits = super().forward(images)
        return {"logits": logits, "classes": logits.argmax(1)}


class DeformableAttention(nn.Module):
    """Two layers of queries read a two-level pyramid, as mmcv's portable version does or level by level."""

    HEADS, POINTS, QUERIES = 2, 3, 21

    def __init__(self, width, stacks_levels):
        super().__init__()
        self.stacks_levels = stacks_levels
        self.levels = nn.ModuleList([nn.Conv2d(3, width, 3, 2), nn.Conv2d(width, width, 3, 2)])
        self.query = nn.Parameter(torch.randn(self.QUERIES, width))
        self.places = nn.Linear(width, self.HEADS * 2 * self.POINTS * 2)
        self.weights = nn.Linear(width, self.HEADS * 2 * self.POINTS)

    def read(self, query, pyramid):
        def by_head(x, *rest):
            return x.view(self.QUERIES, self.HEADS, *rest).transpose(0, 1).repeat(VIEWS, 1, *[1] * len(rest))

        grids = by_head(1.3 * self.places(query).tanh(), 2, self.POINTS, 2)
        weights = by_head(self.weights(query), 2 * self.POINTS).softmax(-1)[:, None]
        samples = [
            functional.grid_sample(
                level.reshape(VIEWS * self.HEADS, -1, *level.shape[2:]), grids[:, :, i], align_corners=i == 1
            )
            for i, level in enumerate(pyramid)
        ]
        if self.stacks_levels:
            total = (torch.stack(samples, dim=-2).flatten(-2) * weights).sum(-1)
        else:
            total = sum((w * s).sum(-1) for s, w in zip(samples, weights.chunk(2, -1), strict=True))
        return total.reshape(VIEWS, -1, self.QUERIES).mean(0).t()

    def forward(self, images):
        fine = self.levels[0](images[0])
        pyramid = [fine, self.levels[1](fine.relu())]
        query = self.query + self.read(self.query, pyramid)
        return query + self.read(query, pyramid)


def deformable_convolution(x, predict, mix, sums_taps=False):
    """DCNv2 as nine modulated reads and a product."""
    count, channels, height, width = x.shape
    offsets, mask = predict(x).split([18, 9], 1)
    rows, columns = torch.meshgrid(torch.linspace(-1, 1, height), torch.linspace(-1, 1, width), indexing="ij")
    grid = torch.stack([columns, rows], -1) + offsets.reshape(count, 9, 2, height, width).permute(0, 1, 3, 4, 2)
    samples = functional.grid_sample(x, grid.flatten(1, 2), align_corners=False)
    modulated = samples.view(count, channels, 9, height, width) * mask.sigmoid()[:, None]
    return modulated.sum(2) if sums_taps else mix(modulated.flatten(1, 2))


def sample_in_other_ways(x, predict):
    """None of these may be fused in full: other modes, weights by channel, and samples that are read twice."""
    grid = 2 * predict(x).permute(0, 2, 3, 1)
    border = functional.grid_sample(x, grid, padding_mode="border", align_corners=False)
    bicubic = functional.grid_sample(x, grid, mode="bicubic", align_corners=False)
    by_channel = (functional.grid_sample(x, grid, align_corners=False) * x).sum(-1, keepdim=True)
    twice = functional.grid_sample(x, grid, align_corners=True)
    return border + bicubic + by_channel + (twice * x[:, :1]).sum((1, 3), keepdim=True) + twice


def sample_at_infinity(x):
    grid = torch.linspace(-0.9, 0.9, 50, dtype=x.dtype).view(1, 5, 5, 2).repeat(VIEWS, 1, 1, 1)
    grid[:, 2, 3] = torch.inf
    return functional.grid_sample(x, grid, align_corners=False).nan_to_num()


def stay_within_views(x, layer):
    """None of this mixes the views, so `layer` runs for the selected ones alone."""
    x = x[:, [2, 1, 0, 3, 4, 5, 7, 7]] + x.new_ones(8, 1, 1) + torch.full_like(x, 0.3)
    x[:, 0] -= 0.5
    x[:, 1, 2:5] = 2 * x[:, 2, :3]
    x[..., 3].zero_()
    x = x + torch.arange(18).type_as(x) * x.new_full((1,), 0.1) + x.new_zeros(x.shape)
    x = torch.einsum("nhwc, cd -> dnhw", x.movedim(1, -1), layer.weight[..., 0, 0]).movedim((0, 1), (1, 0))
    x = x.gather(1, x.argmax(1, keepdim=True)).repeat(1, 8, 1, 1) * x
    return layer(x.unfold(3, 2, 1).sum(-1))


def reach_across_views(x):
    """The same operators, each mixing the views."""
    rows = torch.tensor([1, 0, 2, 2, 5, 7])
    written = x.clone()
    written[1:, 0] = x[:-1, 1]
    written.view(-1).as_strided((VIEWS - 1, 9), (x[0].numel(), 1), x[0].numel() - 4).mul_(3)
    return (
        written
        + x[[5, 0, 1, 2, 3, 4]]
        + x[:, rows, :, rows][:, 0, None, :, None]
        + torch.einsum("nchw,mchw->mchw", x, x.sin())
        + torch.einsum("nn->n", x[:, :VIEWS, 0, 0])[:, None, None, None]
        + x.gather(0, x.argmax(0, keepdim=True).expand_as(x))
        + x.repeat(2, 1, 1, 1)[3:9]
        + x.unfold(0, 1, 1)[..., 0]
    )


def in_turn(x, *layers):
    for layer in layers:
        x = layer(x)
    return x


def wide_layers():
    """Wide enough for Winograd's method, with part tiles and every padding."""
    return (
        nn.Conv2d(8, 64, 1),
        Block(64, 64),
        nn.Conv2d(64, 96, 3, padding=(0, 2)),
        nn.Upsample(scale_factor=(3, 4)),
        nn.Conv2d(96, 64, 3, bias=False),
        nn.Conv2d(64, 8, 1, 4),
    )


def pool_a_flat_image(x, *layers):
    """Every maximum is a tie, which must go to the same pixel as in PyTorch."""
    return functional.max_pool2d(in_turn(x - x.detach() + 0.7, *layers), 2)[:, :8]


def dcn_layers():
    return nn.Conv2d(8, 27, 3, padding=1), nn.Conv2d(72, 8, 1)


MODELS = {
    "residual": Residual,
    "overwrites-input": OverwritesItsInput,
    "mean-over-cameras": lambda: Between(lambda x: x - x.mean(0, keepdim=True)),
    "roll-over-cameras": lambda: Between(lambda x: x * x.roll(1, 0) + x.roll(2, 3) + x.flip(0) + x.roll(5)),
    "softmax-over-cameras": lambda: Between(lambda x: x.softmax(0) + x.softmax(1) + x.cumsum(0) + x / x.sum()),
    "reshapes-across-cameras": lambda: Between(lambda x: x.reshape(4, 12, 13, 18).softmax(1).reshape(x.shape)),
    "cameras-as-channels": lambda: Between(
        lambda x, mix: mix(x.transpose(0, 1)).transpose(0, 1), nn.Conv2d(VIEWS, VIEWS, 1)
    ),
    "loop-over-cameras": lambda: Between(loop_over_cameras, nn.Conv2d(8, 8, 3, padding=1)),
    "write-through-views": lambda: Between(write_through_views),
    "fill-by-index": lambda: Between(fill_by_index),
    "within-views": lambda: Between(stay_within_views, nn.Conv2d(8, 8, 1)),
    "across-views": lambda: Between(reach_across_views),
    "sample-at-infinity": lambda: Between(sample_at_infinity),
    "partly-detached": lambda: Between(lambda x: x * x.detach() + (x > 0) + x.round()),
    "zeros-without-memory": lambda: Between(lambda x, layer: x + layer(x).relu().sgn(), nn.Conv2d(8, 8, 1)),
    "norms-and-gates": lambda: Between(
        in_turn, nn.GroupNorm(2, 8), nn.SiLU(inplace=True), nn.BatchNorm2d(8), nn.InstanceNorm2d(8), nn.PReLU(8)
    ),
    "batch-statistics": lambda: Between(lambda x: functional.batch_norm(x, None, None, training=True)),
    "instance-norm": lambda: Between(in_turn, nn.InstanceNorm2d(8), nn.Conv2d(8, 8, 1)),
    "batch-statistics-of-one": lambda: Between(
        lambda x, *layers: torch.cat([in_turn(view[None], *layers) for view in x]),
        nn.Conv2d(8, 8, 1),
        nn.BatchNorm2d(8, track_running_stats=False),
        nn.Flatten(2),
        nn.Unflatten(2, (13, 18)),
        nn.Conv2d(8, 8, 1),
    ),
    "average-pools": lambda: Between(in_turn, nn.AvgPool2d(3, 1, 1), nn.Conv2d(8, 8, 1), nn.AvgPool2d(2)),
    "other-convolutions": lambda: Between(
        in_turn,
        nn.Conv2d(8, 8, 3, padding="same", dilation=2),
        nn.Conv2d(8, 8, 2, padding="same"),
        nn.Conv2d(8, 8, 3, padding=1, padding_mode="reflect"),
        nn.ConvTranspose2d(8, 8, 3, 2, output_padding=1, groups=2),
        nn.BatchNorm2d(8),
        nn.Conv2d(8, 8, 1, padding=2),
        nn.utils.parametrizations.weight_norm(nn.Conv2d(8, 8, 3)),
    ),
    "wide-convolutions": lambda: Between(in_turn, *wide_layers()),
    "wide-over-cameras": lambda: Between(
        lambda x, *layers: in_turn(x.softmax(0), *layers), *wide_layers()[:3], nn.Conv2d(96, 8, 1)
    ),
    "tied-maxima": lambda: Between(pool_a_flat_image, nn.Conv2d(8, 64, 1), nn.Conv2d(64, 64, 3)),
    "pixels-as-weights": lambda: Between(lambda x: functional.conv2d(x, x[0, :, None, :3, :3], groups=8)),
    "attention": lambda: Between(attend, nn.Linear(8, 24), nn.LayerNorm(8)),
    "deformable-stacked": lambda: DeformableAttention(16, stacks_levels=True),
    "deformable-by-level": lambda: DeformableAttention(2 * 61, stacks_levels=False),
    "dcn": lambda: Between(deformable_convolution, *dcn_layers()),
    "dcn-summed": lambda: Between(lambda *parts: deformable_convolution(*parts, sums_taps=True), *dcn_layers()),
    "other-sampling": lambda: Between(sample_in_other_ways, nn.Conv2d(8, 2, 1)),
}
ALSO_FLOAT32 = ("residual", "other-convolutions", "wide-convolutions", "attention", "deformable-by-level", "dcn")
