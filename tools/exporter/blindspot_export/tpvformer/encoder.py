"""Feature pyramids to the three planes, each held as [cells, channels]."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple, Sequence

import torch
from torch import Tensor, nn

from ..surround.layers import FeedForward, GridPositions, pyramids_of
from ..surround.rig import CAMERAS
from ..surround.sightings import Sightings, sight
from .config import LEVELS, Config
from .geometry import PLANES, per_point, reference_buffers
from .image_attention import ImageAttention
from .self_attention import TOP_POINTS, TOP_SETS, HybridAttention, HybridPositions, TopAttention


class Context(NamedTuple):
    """What is the same for every layer."""

    positions: Sequence[Tensor]
    references: Sequence[Tensor]
    sightings: Sequence[Sightings]
    pyramids: Sequence[Sequence[Tensor]]


class Layer(nn.Module):
    def __init__(self, config: Config, reads_images: bool) -> None:
        super().__init__()
        self.attentions = nn.ModuleList([HybridAttention(config) if config.hybrid else TopAttention(config)])
        if reads_images:
            self.attentions.append(ImageAttention(config))
        self.ffns = nn.ModuleList([FeedForward(config.width)])
        self.norms = nn.ModuleList(nn.LayerNorm(config.width) for _ in range(len(self.attentions) + 1))

    def forward(self, planes: Sequence[Tensor], context: Context) -> list[Tensor]:
        planes = [self.norms[0](plane) for plane in self.attentions[0](planes, context.positions, context.references)]
        if len(self.attentions) > 1:
            planes = [self.norms[1](plane) for plane in self.attentions[1](planes, context.sightings, context.pyramids)]
        return [self.norms[-1](self.ffns[0](plane)) for plane in planes]


class Encoder(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        reads_images = [True] * config.layers_with_images + [False] * config.layers_without_images
        self.layers = nn.ModuleList(Layer(config, each) for each in reads_images)
        for name, points in reference_buffers(config).items():
            self.register_buffer(name, points)

    def references(self) -> Sequence[Tensor]:
        """Where the planes' queries look in self-attention."""
        if not self.config.hybrid:
            return [per_point(self.get_buffer("ref_2d_hw")[0].unsqueeze(1), TOP_SETS * TOP_POINTS)]
        counts = [rows * columns for rows, columns in (plane.shape(self.config) for plane in PLANES)]
        points = per_point(self.get_buffer("cross_view_ref_points"), self.config.points_per_anchor)
        return list(torch.split(points, counts))

    def sightings(self, lidar2img: Tensor, height: int, width: int) -> list[Sightings]:
        spread_points = partial(per_point, points_per_anchor=self.config.points_per_anchor)
        anchors = (self.get_buffer(f"ref_3d_{plane.name}")[0].transpose(0, 1) for plane in PLANES)
        return [sight(each, lidar2img, (height, width), spread_points) for each in anchors]

    def forward(self, planes: Sequence[Tensor], context: Context) -> Sequence[Tensor]:
        for layer in self.layers:
            planes = layer(planes, context)
        return planes


class Head(nn.Module):
    """The encoder with its learned queries and codes."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.positional_encoding = (
            HybridPositions(config) if config.hybrid else GridPositions(*PLANES[0].shape(config), config.width)
        )
        self.encoder = Encoder(config)
        self.level_embeds = nn.Parameter(torch.zeros(LEVELS, config.width))
        self.cams_embeds = nn.Parameter(torch.zeros(CAMERAS, config.width))
        self.tpv_embedding_hw, self.tpv_embedding_zh, self.tpv_embedding_wz = (
            nn.Embedding(rows * columns, config.width) for rows, columns in (plane.shape(config) for plane in PLANES)
        )
        if not config.hybrid:  # Never read, but in the checkpoint.
            self.register_buffer("tpv_mask_hw", torch.zeros(1, *PLANES[0].shape(config)))

    def forward(self, levels: Sequence[Tensor], lidar2img: Tensor, height: int, width: int) -> Sequence[Tensor]:
        pyramids = pyramids_of(levels, self.cams_embeds, self.level_embeds)
        sightings = self.encoder.sightings(lidar2img, height, width)
        context = Context(self.positional_encoding(), self.encoder.references(), sightings, pyramids)
        queries = [self.tpv_embedding_hw.weight, self.tpv_embedding_zh.weight, self.tpv_embedding_wz.weight]
        planes: Sequence[Tensor] = self.encoder(queries, context)
        return planes
