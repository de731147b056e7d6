"""The deformable read that all the attentions share."""

from __future__ import annotations

from typing import Sequence

import torch
from torch import Tensor

from ..ops.deform_attention import sample_sum


def by_head(values: Tensor, rows: int, columns: int, heads: int) -> Tensor:
    """Values with channels last, as [heads, channels, rows, columns]. Nothing is copied."""
    return values.reshape(rows, columns, heads, -1).permute(2, 3, 0, 1)


def read_maps(maps: Sequence[Tensor], references: Tensor, offsets: Tensor, weights: Tensor) -> list[Tensor]:
    """For each of the `maps`, the weighted sum of its samples: [queries, heads, channels].

    references: [queries, maps or 1, points * 2], each point's x and y from -1 to 1.
    offsets: [queries, heads * maps * points * 2], in each map's pixels.
    weights: [queries, heads, maps, points].
    """
    heads, points = int(weights.shape[1]), int(weights.shape[3])
    # Points and their x and y share one axis, since an innermost axis of two would not be vectorised.
    pixel = offsets.new_tensor([[2 / int(each.shape[3]), 2 / int(each.shape[2])] * points for each in maps])
    grids = torch.addcmul(references.unsqueeze(1), offsets.reshape(-1, heads, len(maps), 2 * points), pixel)
    grids = grids.reshape(-1, heads, len(maps), points, 2).permute(2, 1, 0, 3, 4)
    weights = weights.permute(2, 1, 0, 3)
    return [sample_sum(each, grids[index], weights[index]).permute(2, 0, 1) for index, each in enumerate(maps)]


def read_pyramid(maps: Sequence[Tensor], references: Tensor, offsets: Tensor, logits: Tensor) -> Tensor:
    """One sum over all levels and points, whose weights share a softmax: [queries, heads * channels]."""
    heads = int(maps[0].shape[0])
    samples = int(logits.shape[1]) // heads
    weights = logits.reshape(-1, heads, samples).softmax(-1).reshape(-1, heads, len(maps), samples // len(maps))
    reads = read_maps(maps, references, offsets, weights)
    return sum(reads[1:], reads[0]).flatten(1)
