"""A CenterPoint head on the bird's-eye features, with a fading memory of earlier frames."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tools.demo.model import CELL_FEATURES, Hourglass, SurroundModel, block
from tools.demo.rig import CAMERAS, GRID_CELLS, GRID_REACH, HEIGHT, WIDTH
from tools.demo.solids import Label

BOX_CLASSES = (Label.CAR, Label.PEDESTRIAN)
BOX_CELLS, STATE_FEATURES = GRID_CELLS // 2, 16
BOX_CELL_METRES = 2 * GRID_REACH / BOX_CELLS
CODE_SIZE = 10  # offset 2, z, log size 3, sine and cosine, velocity 2
PAST_SHARE = 0.4


class BoxHead(nn.Module):
    """Its rows run along y and its columns along x, as CenterPoint's do."""

    centres: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.embed = block(2 * CELL_FEATURES, STATE_FEATURES, size=1)
        self.trunk = nn.Sequential(block(2 * STATE_FEATURES, 32), Hourglass(32), block(32, 32))
        self.logits, self.codes = nn.Conv2d(32, len(BOX_CLASSES), 1), nn.Conv2d(32, CODE_SIZE, 1)
        self.logits.bias = nn.Parameter(torch.full((len(BOX_CLASSES),), -4.0))  # Nearly all cells are empty.
        ticks = (torch.arange(BOX_CELLS) + 0.5) * BOX_CELL_METRES - GRID_REACH
        self.register_buffer("centres", torch.stack(torch.meshgrid(ticks, ticks, indexing="xy"), -1))

    def warp(self, cells: Tensor, motion: Tensor) -> Tensor:
        """Moves [batch, features, rows, columns] by [batch, 4, 4] rigid motions on the ground."""
        sources = (self.centres.flatten(0, 1) - motion[:, None, :2, 3]) @ motion[:, :2, :2] / GRID_REACH
        return functional.grid_sample(cells, sources.unflatten(1, (BOX_CELLS, BOX_CELLS)), align_corners=False)

    def remember(
        self, features: Tensor, state: Tensor, previous2ego: Tensor, has_history: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The present beside the past, and the next state. What moves leaves a trail, which tells its velocity."""
        present, has_history = self.embed(features), has_history[:, None, None, None]
        past = self.warp(state, previous2ego) * has_history
        return torch.cat([present, past], 1), present * (1 - PAST_SHARE * has_history) + past * PAST_SHARE

    def detect(self, present_and_past: Tensor) -> tuple[Tensor, Tensor]:
        cells = self.trunk(present_and_past)
        return self.logits(cells), self.codes(cells)


def box_features(pillars: Tensor, cells: Tensor) -> Tensor:
    """What the map's head takes and what it ends with, on the box head's grid."""
    pooled = torch.cat([functional.avg_pool2d(pillars, 2), functional.avg_pool2d(cells, 2)], 1)
    return pooled.flip(2, 3).transpose(2, 3)


def first_arguments() -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """DemoModel's arguments for a black frame with no history. Images are RGB in [0, 1]."""
    images, state = torch.zeros(1, len(CAMERAS), 3, HEIGHT, WIDTH), torch.zeros(1, STATE_FEATURES, BOX_CELLS, BOX_CELLS)
    return images, state, torch.eye(4)[None], torch.zeros(1)


class DemoModel(nn.Module):
    """The map depends on the images alone."""

    def __init__(self, surround: SurroundModel, boxes: BoxHead) -> None:
        super().__init__()
        self.surround, self.boxes = surround, boxes

    def forward(self, images: Tensor, state: Tensor, previous2ego: Tensor, has_history: Tensor) -> dict[str, Tensor]:
        half_size = functional.avg_pool2d(images.flatten(0, 1), 2)
        pillars, cells, map_logits = self.surround.lift(self.surround.features(half_size))
        both, state = self.boxes.remember(box_features(pillars, cells), state, previous2ego, has_history)
        logits, codes = self.boxes.detect(both)
        return {"map": map_logits, "box_logits": logits, "box_codes": codes, "state": state}
