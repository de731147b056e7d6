"""One layer of the encoder, which makes the map, and one of the decoder, which finds objects in it."""

from __future__ import annotations

from typing import Sequence

from torch import Tensor, nn

from ..surround.layers import FeedForward
from ..surround.sightings import Sightings
from .attention import History, MapAttention, SpatialAttention, TemporalAttention
from .config import Config


class Layer(nn.Module):
    """Two attentions and a feed-forward block. Each adds to its input, and a norm follows."""

    def __init__(self, width: int, first: nn.Module, second: nn.Module) -> None:
        super().__init__()
        self.attentions = nn.ModuleList([first, second])
        self.ffns = nn.ModuleList([FeedForward(width)])
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))

    def finish(self, attended: Tensor) -> Tensor:
        result: Tensor = self.norms[2](self.ffns[0](self.norms[1](attended)))
        return result


class EncoderLayer(Layer):
    def __init__(self, config: Config) -> None:
        super().__init__(config.width, TemporalAttention(config), SpatialAttention(config))

    def forward(
        self,
        bev: Tensor,
        positions: Tensor,
        history: History,
        sightings: Sightings,
        pyramids: Sequence[Sequence[Tensor]],
    ) -> Tensor:
        bev = self.norms[0](self.attentions[0](bev, positions, history))
        return self.finish(self.attentions[1](bev, sightings, pyramids))


class ObjectAttention(nn.Module):
    """The objects' queries attend to each other."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.attn = nn.MultiheadAttention(config.width, config.heads)

    def forward(self, queries: Tensor, positions: Tensor) -> Tensor:
        asking = (queries + positions).unsqueeze(1)
        update: Tensor = self.attn(asking, asking, queries.unsqueeze(1), need_weights=False)[0]
        return queries + update.squeeze(1)


class DecoderLayer(Layer):
    def __init__(self, config: Config) -> None:
        super().__init__(config.width, ObjectAttention(config), MapAttention(config))

    def forward(self, queries: Tensor, positions: Tensor, centres: Tensor, bev: Tensor) -> Tensor:
        queries = self.norms[0](self.attentions[0](queries, positions))
        return self.finish(self.attentions[1](queries, positions, centres, bev))


class Stack(nn.Module):
    """The checkpoints hold the layers one level down."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(layers)
