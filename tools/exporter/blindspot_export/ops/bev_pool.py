"""BEVPoolv2 as a gather, a product and index_add: the pattern that Blindspot fuses."""

from __future__ import annotations

from typing import Sequence

import torch
from torch import Tensor


def bev_pool_v2(
    depth: Tensor,
    feat: Tensor,
    ranks_depth: Tensor,
    ranks_feat: Tensor,
    ranks_bev: Tensor,
    bev_feat_shape: Sequence[int],
    interval_starts: Tensor | None,
    interval_lengths: Tensor | None,
) -> Tensor:
    """Adds each point's feature, times the probability of its depth, to its cell. Returns [B, C, Z, Y, X].

    depth: [B, cameras, depths, height, width].
    feat: [B, cameras, height, width, C].
    ranks_depth, ranks_feat, ranks_bev: each point's flat index among the depths, the pixels and the cells.
    bev_feat_shape: (B, Z, Y, X, C).
    interval_starts, interval_lengths: not read, since they only mark the runs of equal cells in ranks_bev.
    """
    if len(bev_feat_shape) != 5 or int(bev_feat_shape[4]) != int(feat.shape[-1]):
        shape = [int(size) for size in bev_feat_shape]
        raise ValueError(f"bev_feat_shape is {shape}, where (B, Z, Y, X, {int(feat.shape[-1])}) is needed")
    dtype = torch.promote_types(feat.dtype, torch.float32)
    features = feat.to(dtype).flatten(0, -2).index_select(0, ranks_feat.long())
    weights = depth.to(dtype).flatten().index_select(0, ranks_depth.long())
    cells = features.new_zeros(tuple(bev_feat_shape))
    pooled = cells.flatten(0, -2).index_add(0, ranks_bev.long(), features * weights.unsqueeze(1))
    return pooled.view(cells.shape).permute(0, 4, 1, 2, 3).contiguous()
