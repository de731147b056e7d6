"""Feature pyramids and the history to the map, held as [cells, channels], and the map to boxes."""

from __future__ import annotations

from functools import partial
from typing import Sequence

import torch
from torch import Tensor, nn

from ..card import DETECTION_CLASSES
from ..sources import VECTOR_SHAPES
from ..surround.layers import GridPositions, pyramids_of
from ..surround.rig import CAMERAS, in_metres
from ..surround.sightings import sight
from .attention import IMAGE_POINTS, MAP_POINTS, History
from .config import ANCHORS, CODE_SIZE, Config
from .geometry import cell_centres, in_turn, pillars, shift_of, turned
from .layers import DecoderLayer, EncoderLayer, Stack

LEVEL_CODES = 4  # Even where there is one level.
LEAST_SHARE = 1e-5


def class_branch(width: int) -> nn.Sequential:
    hidden = (part for _ in range(2) for part in (nn.Linear(width, width), nn.LayerNorm(width), nn.ReLU()))
    return nn.Sequential(*hidden, nn.Linear(width, len(DETECTION_CLASSES)))


def box_branch(width: int) -> nn.Sequential:
    hidden = (part for _ in range(2) for part in (nn.Linear(width, width), nn.ReLU()))
    return nn.Sequential(*hidden, nn.Linear(width, CODE_SIZE))


def refined(centres: Tensor, code: Tensor) -> Tensor:
    """A code moves its centre, which runs from 0 to 1, before the sigmoid."""
    logits = (centres.clamp(min=LEAST_SHARE) / (1 - centres).clamp(min=LEAST_SHARE)).log()
    return (torch.cat([code[:, :2], code[:, 4:5]], dim=-1) + logits).sigmoid()


class Transformer(nn.Module):
    """The weights that the checkpoints keep under this name."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        width, (signals,) = config.width, VECTOR_SHAPES["can_bus"]
        self.level_embeds = nn.Parameter(torch.zeros(LEVEL_CODES, width))
        self.cams_embeds = nn.Parameter(torch.zeros(CAMERAS, width))
        self.encoder = Stack([EncoderLayer(config) for _ in range(config.encoder_layers)])
        self.decoder = Stack([DecoderLayer(config) for _ in range(config.decoder_layers)])
        self.reference_points = nn.Linear(width, 3)
        self.can_bus_mlp = nn.Sequential(
            nn.Linear(signals, width // 2), nn.ReLU(), nn.Linear(width // 2, width), nn.ReLU()
        )
        self.can_bus_mlp.add_module("norm", nn.LayerNorm(width))


class Head(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        (columns, rows), width = config.cells, config.width
        # Training alone reads these, and all the class branches but the last.
        self.code_weights = nn.Parameter(torch.ones(CODE_SIZE))
        self.positional_encoding = GridPositions(rows, columns, width)
        self.transformer = Transformer(config)
        self.cls_branches = nn.ModuleList(class_branch(width) for _ in range(config.decoder_layers))
        self.reg_branches = nn.ModuleList(box_branch(width) for _ in range(config.decoder_layers))
        self.bev_embedding = nn.Embedding(rows * columns, width)
        self.query_embedding = nn.Embedding(config.queries, 2 * width)

    def history(self, can_bus: Tensor, previous: Tensor, has_history: Tensor) -> History:
        centres = cell_centres(self.config).to(can_bus)
        shifted = centres + shift_of(can_bus)
        places = torch.stack([shifted, shifted if self.config.shifts_both else centres], dim=1).unsqueeze(2)
        queries = self.bev_embedding.weight + self.transformer.can_bus_mlp(can_bus)
        previous = turned(self.config, previous, centres, can_bus)
        return History(has_history.reshape(1, 1) > 0, previous, queries, in_turn(places, MAP_POINTS))

    def encode(self, levels: Sequence[Tensor], lidar2img: Tensor, size: Sequence[int], history: History) -> Tensor:
        pyramids = pyramids_of(levels, self.transformer.cams_embeds, self.transformer.level_embeds)
        anchors = pillars(cell_centres(self.config).to(lidar2img))
        sightings = sight(anchors, lidar2img, size, partial(in_turn, rounds=IMAGE_POINTS // ANCHORS))
        bev, (positions,) = history.first_queries, self.positional_encoding()
        for layer in self.transformer.encoder.layers:
            bev = layer(bev, positions, history, sightings, pyramids)
        return bev

    def decode(self, bev: Tensor) -> tuple[Tensor, Tensor]:
        """The last layer's logits and box codes."""
        positions, queries = self.query_embedding.weight.chunk(2, dim=1)
        centres = self.transformer.reference_points(positions).sigmoid()
        for layer, branch in zip(self.transformer.decoder.layers, self.reg_branches):
            # As in the original, no gradient passes from a layer to the centres that the one before gave it.
            centres = centres.detach()
            queries = layer(queries, positions, centres, bev)
            code = branch(queries)
            centres = refined(centres, code)
        metres = in_metres(centres)
        boxes = torch.cat([metres[:, :2], code[:, 2:4], metres[:, 2:], code[:, 5:]], dim=-1)
        return self.cls_branches[-1](queries), boxes
