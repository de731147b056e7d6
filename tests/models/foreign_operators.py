"""Models that call the stand-ins for BEVDet's and Sparse4D's operators, and torchvision's own."""

import torch
import torchvision
from torch import nn
from torch.nn import functional

from tests.models.formulas import aggregate_by_loops, pool_by_loops
from tests.models.handwritten import VIEWS, Between
from tools.exporter.blindspot_export import ops


class LiftSplat(nn.Module):
    """The ranks are not sorted, and some cells get many points, some none."""

    DEPTHS, CELLS = 5, (1, 2, 9, 31)

    def __init__(self, pool, channels=19):
        super().__init__()
        self.pool, self.predict = pool, nn.Conv2d(3, self.DEPTHS + channels, 5, 5)
        points = torch.randperm(VIEWS * self.DEPTHS * 35)[:701]
        self.register_buffer("ranks_depth", points.int())
        self.register_buffer("ranks_feat", (points // (self.DEPTHS * 35) * 35 + points % 35).int())
        self.register_buffer("ranks_bev", (torch.rand(701) ** 3 * 2 * 9 * 31).int())

    def forward(self, images):
        predicted = self.predict(images[0])[None]
        depth, feat = predicted[:, :, : self.DEPTHS].softmax(2), predicted[:, :, self.DEPTHS :].permute(0, 1, 3, 4, 2)
        ranks = self.ranks_depth, self.ranks_feat, self.ranks_bev
        return self.pool(depth, feat, *ranks, (*self.CELLS, feat.shape[-1]), None, None).flatten(1, 2)


def pool_in_other_ways(x):
    """The first five sums are fused, and the last four must not be."""
    rows = x.permute(0, 2, 3, 1).flatten(0, 2)
    points = torch.arange(300)
    sources, targets, weights = points * 7 % 97, points * points % len(rows), rows[-300:, :1].sin()
    fixed, zeros = torch.linspace(-1, 1, 2400, dtype=x.dtype).view(300, 8), torch.zeros_like(rows)
    twice = rows[sources] * weights
    sums = [
        rows.index_add(0, targets, weights * rows.index_select(0, sources)),
        zeros.clone().index_add_(0, targets, rows[sources - 50] * weights),
        zeros.index_add(0, targets, rows[points.flip(0)] * fixed[:, :1]),
        zeros.index_add(-2, targets.int(), fixed[sources] * weights),
        zeros.index_add(0, targets, rows[:600][torch.arange(600) % 2 == 1] * weights),
        zeros.index_add(0, targets, rows[sources] * weights, alpha=2),
        zeros.index_add(0, targets, rows[sources] * rows[:300]),
        zeros.index_add(0, targets, rows[:300][:, sources[:8] % 8] * weights),
        zeros.index_add(0, targets, twice) + twice.mean(),
    ]
    return sum(sums).view(VIEWS, 13, 18, 8).permute(0, 3, 1, 2)


class SparseAnchors(nn.Module):
    """Two layers of anchors read a pyramid that is laid out as Sparse4D does it, with points on and off the images."""

    ANCHORS, POINTS, GROUPS = 4, 2, 2

    def __init__(self, aggregate, width=16):
        super().__init__()
        self.aggregate = aggregate
        self.levels = nn.ModuleList([nn.Conv2d(3, width, 5, 5), nn.Conv2d(width, width, (5, 3), 2)])
        self.anchors = nn.Parameter(torch.randn(1, self.ANCHORS, width))
        self.places = nn.Linear(width, self.POINTS * VIEWS * 2)
        self.weights = nn.Linear(width, self.POINTS * VIEWS * 2 * self.GROUPS)

    def forward(self, images):
        fine = self.levels[0](images[0])
        pyramid = fine, self.levels[1](fine)
        features = torch.cat([level.flatten(2) for level in pyramid], 2).transpose(1, 2).flatten(0, 1)[None]
        shapes = torch.tensor([[[5, 7], [1, 3]]] * VIEWS)
        starts = functional.pad(shapes.prod(2).flatten().cumsum(0), (1, -1)).view(VIEWS, 2)
        anchors = self.anchors
        for _ in range(2):
            places = 0.5 + 0.6 * self.places(anchors).view(1, self.ANCHORS, self.POINTS, VIEWS, 2)
            weights = self.weights(anchors).view(1, self.ANCHORS, self.POINTS, VIEWS, 2, self.GROUPS)
            anchors = anchors + self.aggregate(features, shapes, starts, places, weights)
        return anchors[0]


class DeformableConvolutions(nn.Module):
    """With a mask, no bias and a batch norm; then with groups of both kinds, and every size odd."""

    def __init__(self):
        super().__init__()
        self.stem, self.norm = nn.Conv2d(3, 8, 3, 2), nn.BatchNorm2d(16)
        self.first = torchvision.ops.DeformConv2d(8, 16, 3, padding=1, bias=False)
        self.first_offsets = nn.Conv2d(8, 27, 3, padding=1)
        geometry = {"stride": (2, 1), "padding": (0, 2), "dilation": (1, 2)}
        self.second = torchvision.ops.DeformConv2d(16, 6, (2, 3), groups=2, **geometry)
        self.second_offsets = nn.Conv2d(16, 4 * 2 * 6 + 4 * 6, (2, 3), **geometry)

    def forward(self, images):
        x = self.stem(images[0])
        offsets, mask = self.first_offsets(x).split([18, 9], 1)
        x = self.norm(self.first(x, 9 * offsets, mask.sigmoid()))
        offsets, mask = self.second_offsets(x).split([48, 24], 1)
        return self.second(x, 9 * offsets, mask) + self.second(x, 5 * offsets[:, :12])


class PooledBoxes(nn.Module):
    """Boxes that the pixels move, among them some off the map, inside out, and of no size."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 5, 3, 2)
        corners = torch.rand(24, 4) * torch.tensor([30, 20, 30, 20]) + torch.tensor([-9, -9, 17, 14])
        odd = torch.tensor([[30, 20, 9, 4], [7, 7, 7, 7], [90, 80, 99, 99], [-40, -40, 80, 80], [3, 3, 3.5, 26]])
        self.register_buffer("boxes", torch.cat([torch.arange(29)[:, None] % VIEWS, torch.cat([corners, odd])], 1))

    def forward(self, images):
        maps = self.stem(images[0])
        moved = self.boxes + functional.pad(maps.mean().expand(1, 4), (1, 0))
        pooled = [
            torchvision.ops.roi_align(maps, boxes, (3, 2), scale, ratio, aligned)
            for boxes, scale in ((moved, 0.45), (self.boxes, 0.5), (self.boxes[:0], 1), (self.boxes[26:27], 1))
            for ratio in (-1, 0, 1, 3)
            for aligned in (False, True)
        ]
        return torch.cat(pooled).flatten(1)


# What is exported, and what gives the expected results if that is another model.
MODELS = {
    "bev-pool": (lambda: LiftSplat(ops.bev_pool_v2), lambda: LiftSplat(pool_by_loops)),
    "other-pooling": (lambda: Between(pool_in_other_ways), None),
    "aggregation": (
        lambda: SparseAnchors(ops.deformable_aggregation_function),
        lambda: SparseAnchors(aggregate_by_loops),
    ),
    "torchvision-deform-conv": (DeformableConvolutions, None),
    "torchvision-roi-align": (PooledBoxes, None),
}
ALSO_FLOAT32 = ("bev-pool", "torchvision-deform-conv", "torchvision-roi-align")
