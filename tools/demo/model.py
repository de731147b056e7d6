"""A small surround model: a per-view backbone, lifted through the rig to a bird's-eye class map."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tools.demo.rig import CAMERAS, GRID_CELLS, HEIGHT, WIDTH, grid_points
from tools.demo.solids import Label

CLASSES = int(Label.OTHER)
FEATURES, CELL_FEATURES, LIFT_HEIGHTS = 24, 32, (0.0, 0.6, 1.2, 2.0)


def block(inputs: int, outputs: int, stride: int = 1, size: int = 3) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Hourglass(nn.Module):
    """Adds two coarser scales' context to a feature map."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.middle = nn.Sequential(block(width, 48, 2), block(48, 48))
        self.bottom = nn.Sequential(block(48, 64, 2), block(64, 64), block(64, 64), block(64, 48, size=1))
        self.merge = block(48, width)

    def forward(self, fine: Tensor) -> Tensor:
        middle = self.middle(fine)
        middle = middle + functional.interpolate(self.bottom(middle), middle.shape[-2:])
        return fine + functional.interpolate(self.merge(middle), fine.shape[-2:])


def lifting_grid() -> Tensor:
    """Where each cell, at each height, lies in the six views stacked top to bottom, for grid_sample."""
    points = np.stack([grid_points(height) for height in LIFT_HEIGHTS], 2)
    grid, best = np.full((*points.shape[:-1], 2), -2.0), np.ones(points.shape[:-1])
    for index, camera in enumerate(CAMERAS):
        projected = camera.project(points)
        position = projected[..., :2] / np.maximum(projected[..., 2:], 1e-3) / (WIDTH, HEIGHT) * 2 - 1
        off_centre = np.abs(position[..., 0])
        wins = (projected[..., 2] > 0) & (np.abs(position[..., 1]) < 0.97) & (off_centre < best)
        position[..., 1] = (position[..., 1] + 1 + 2 * index) / len(CAMERAS) - 1
        grid[wins], best[wins] = position[wins], off_centre[wins]
    return torch.from_numpy(grid).float().reshape(1, GRID_CELLS * GRID_CELLS, len(LIFT_HEIGHTS), 2)


class SurroundModel(nn.Module):
    grid: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.backbone = nn.Sequential(block(3, 16, 2), block(16, 32, 2), Hourglass(32), block(32, FEATURES))
        self.squeeze = block(FEATURES * len(LIFT_HEIGHTS), CELL_FEATURES, size=1)
        self.place = nn.Parameter(torch.zeros(1, CELL_FEATURES, GRID_CELLS, GRID_CELLS))
        self.head = nn.Sequential(Hourglass(CELL_FEATURES), block(CELL_FEATURES, CELL_FEATURES))
        self.classify = nn.Conv2d(CELL_FEATURES, CLASSES, 1)
        self.register_buffer("grid", lifting_grid())

    def features(self, half_size_images: Tensor) -> Tensor:
        features: Tensor = self.backbone((half_size_images - 0.5) * 4)
        return features

    def lift(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From above: the features before the head and after it, and the logits of the map."""
        stacked = features.unflatten(0, (-1, len(CAMERAS))).transpose(1, 2).flatten(2, 3)
        samples = functional.grid_sample(stacked, self.grid.expand(len(stacked), -1, -1, -1), align_corners=False)
        pillars = samples.permute(0, 2, 3, 1).reshape(len(stacked), GRID_CELLS, GRID_CELLS, -1).permute(0, 3, 1, 2)
        pillars = self.squeeze(pillars)
        cells = self.head(pillars + self.place)
        return pillars, cells, self.classify(cells)
