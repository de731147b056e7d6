"""Exports BEVDet's pooling and Sparse4D's aggregation at their real sizes: python -m tools.benchmark.stand_ins FOLDER.

One convolution takes the backbone's place, so that `blindspot plan` shows what the operator itself needs.
"""

import sys
from pathlib import Path

import torch
from torch import Tensor, nn

from blindspot_export import export, ops

VIEWS = 6


class Pooling(nn.Module):
    """Every point of the frustum lies in the grid."""

    CHANNELS = 80

    def __init__(self, depths: int, cells: int) -> None:
        super().__init__()
        self.depths, self.cells = depths, cells
        self.predict, self.classify = nn.Conv2d(3, depths + self.CHANNELS, 16, 16), nn.Conv2d(self.CHANNELS, 10, 1)

    def forward(self, images: Tensor) -> Tensor:
        depth, features = self.predict(images)[None].split([self.depths, self.CHANNELS], 2)
        pixels, points = depth.shape[3] * depth.shape[4], torch.arange(depth.numel())
        sources = points // (self.depths * pixels) * pixels + points % pixels
        targets = points * self.cells**2 // depth.numel()
        shape = 1, 1, self.cells, self.cells, self.CHANNELS
        pooled = ops.bev_pool_v2(depth.softmax(2), features.movedim(2, 4), points, sources, targets, shape, None, None)
        logits: Tensor = self.classify(pooled[:, :, 0])
        return logits


class Aggregation(nn.Module):
    """Six layers of 900 anchors, each with 13 points and 8 groups, on four levels of 256 channels."""

    def __init__(self) -> None:
        super().__init__()
        self.levels = nn.ModuleList([nn.Conv2d(3, 256, stride, stride) for stride in (4, 8, 16, 32)])
        self.anchors, self.classify = nn.Parameter(torch.randn(1, 900, 256)), nn.Linear(256, 10)
        self.places, self.weights = nn.Linear(256, 13 * VIEWS * 2), nn.Linear(256, 13 * VIEWS * 4 * 8)

    def forward(self, images: Tensor) -> Tensor:
        pyramid = [level(images) for level in self.levels]
        features = torch.cat([level.flatten(2) for level in pyramid], 2).transpose(1, 2).flatten(0, 1)[None]
        shapes = torch.tensor([[level.shape[2:] for level in pyramid]] * VIEWS)
        starts = shapes.prod(2).flatten().cumsum(0).view(VIEWS, 4) - shapes.prod(2)
        anchors: Tensor = self.anchors
        for _ in range(6):
            places = 0.5 + self.places(anchors).view(1, 900, 13, VIEWS, 2)
            weights = self.weights(anchors).view(1, 900, -1, 8).softmax(2).view(1, 900, 13, VIEWS, 4, 8)
            anchors = anchors + ops.deformable_aggregation_function(features, shapes, starts, places, weights)
        logits: Tensor = self.classify(anchors[0])
        return logits


def main(folder: Path) -> None:
    torch.manual_seed(0)
    folder.mkdir(parents=True, exist_ok=True)
    for name, model, size in (
        ("pooling", Pooling(59, 128), [256, 704]),
        ("pooling-large", Pooling(118, 256), [512, 1408]),
        ("aggregation", Aggregation(), [256, 704]),
    ):
        card = {"input": {"resize": size, "batch_axis": False}, "output": {"class_axis": 1}}
        images = torch.rand(VIEWS, 3, *size)
        print(export(model, images, folder / f"{name}.pt", card, format="torchscript", check="none"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
