"""Multi-scale deformable attention as grid_sample, a product and a sum: the pattern that Blindspot fuses."""

from __future__ import annotations

from typing import Any, Sequence, Union

import torch
from torch import Tensor, nn
from torch.nn import functional

Shapes = Union[Tensor, Sequence[Sequence[int]]]


def sample_sum(maps: Tensor, grid: Tensor, weights: Tensor) -> Tensor:
    """Reads `maps` [N, C, H, W] at `grid` [N, Q, P, 2] and sums with `weights` [N, Q, P], giving [N, C, Q]."""
    return (functional.grid_sample(maps, grid, align_corners=False) * weights.unsqueeze(1)).sum(-1)


def level_sizes(shapes: Shapes) -> list[tuple[int, int]]:
    listed = shapes.tolist() if isinstance(shapes, Tensor) else shapes
    for side in (side for size in listed for side in size):
        if not isinstance(side, int) and hasattr(torch, "_check"):
            torch._check(side > 0)  # To torch.export a tensor's numbers are unknowns, and it must know this much.
    return [(height, width) for height, width in listed]


def multi_scale_deformable_attn_pytorch(
    value: Tensor, value_spatial_shapes: Shapes, sampling_locations: Tensor, attention_weights: Tensor
) -> Tensor:
    """Returns [batch, queries, heads * channels].

    value: [batch, positions of all levels, heads, channels].
    value_spatial_shapes: each level's (height, width), as a tensor or as plain numbers.
    sampling_locations: [batch, queries, heads, levels, points, 2], as (x, y) from 0 to 1.
    attention_weights: [batch, queries, heads, levels, points].
    """
    batch, _, heads, channels = value.shape
    sizes = level_sizes(value_spatial_shapes)
    if len(sizes) != sampling_locations.shape[3]:
        raise ValueError(f"there are {len(sizes)} spatial shapes for {sampling_locations.shape[3]} levels of locations")
    reads = []
    for level, positions in enumerate(value.split([height * width for height, width in sizes], dim=1)):
        # Channels stay last in memory, which is how the fused kernel reads them.
        maps = positions.transpose(1, 2).reshape(batch * heads, *sizes[level], channels).permute(0, 3, 1, 2)
        grid = 2 * sampling_locations[:, :, :, level].transpose(1, 2).flatten(0, 1) - 1
        reads.append(sample_sum(maps, grid, attention_weights[:, :, :, level].transpose(1, 2).flatten(0, 1)))
    return sum(reads[1:], reads[0]).reshape(batch, heads * channels, -1).transpose(1, 2).contiguous()


class MultiScaleDeformableAttnFunction:
    """Called as mmcv's autograd function is, and as the copies of it in BEVFormer and its descendants are."""

    @staticmethod
    def apply(
        value: Tensor,
        value_spatial_shapes: Shapes,
        value_level_start_index: Tensor | None,
        sampling_locations: Tensor,
        attention_weights: Tensor,
        im2col_step: int = 64,
    ) -> Tensor:
        return multi_scale_deformable_attn_pytorch(value, value_spatial_shapes, sampling_locations, attention_weights)


class MultiScaleDeformableAttention(nn.Module):
    """Deformable DETR's attention, with its residual. It is meant to load trained weights, and has no special start."""

    def __init__(
        self,
        embed_dims: int = 256,
        num_heads: int = 8,
        num_levels: int = 4,
        num_points: int = 4,
        im2col_step: int = 64,
        dropout: float = 0.1,
        batch_first: bool = False,
        norm_cfg: Any = None,
        init_cfg: Any = None,
        value_proj_ratio: float = 1.0,
    ) -> None:
        super().__init__()
        value_dims = int(embed_dims * value_proj_ratio)
        if value_dims % num_heads:
            raise ValueError(f"{value_dims} channels cannot be shared among {num_heads} heads")
        self.embed_dims, self.batch_first = embed_dims, batch_first
        self.num_heads, self.num_levels, self.num_points = num_heads, num_levels, num_points
        self.sampling_offsets = nn.Linear(embed_dims, num_heads * num_levels * num_points * 2)
        self.attention_weights = nn.Linear(embed_dims, num_heads * num_levels * num_points)
        self.value_proj = nn.Linear(embed_dims, value_dims)
        self.output_proj = nn.Linear(value_dims, embed_dims)
        self.dropout = nn.Dropout(dropout)

    def locate(self, offsets: Tensor, reference_points: Tensor, spatial_shapes: Shapes) -> Tensor:
        """Offsets count in pixels from a point, and in shares of half its size from a box's centre."""
        references = reference_points[:, :, None, :, None]
        if references.shape[-1] == 2:
            return references + offsets / torch.as_tensor(spatial_shapes, device=offsets.device).flip(-1)[:, None]
        if references.shape[-1] == 4:
            return references[..., :2] + offsets * (references[..., 2:] / (2 * self.num_points))
        raise ValueError(f"reference_points must end in 2 or 4 numbers, not {references.shape[-1]}")

    def forward(
        self,
        query: Tensor,
        key: Tensor | None = None,
        value: Tensor | None = None,
        identity: Tensor | None = None,
        query_pos: Tensor | None = None,
        key_padding_mask: Tensor | None = None,
        reference_points: Tensor | None = None,
        spatial_shapes: Shapes | None = None,
        level_start_index: Tensor | None = None,
        **kwargs: Any,
    ) -> Tensor:
        if reference_points is None or spatial_shapes is None:
            raise ValueError("deformable attention needs reference_points and spatial_shapes")

        def batch_first(tensor: Tensor) -> Tensor:
            return tensor if self.batch_first else tensor.transpose(0, 1)

        asking = batch_first(query if query_pos is None else query + query_pos)
        values = self.value_proj(batch_first(query if value is None else value))
        if key_padding_mask is not None:
            values = values.masked_fill(key_padding_mask.unsqueeze(-1), 0)
        samples = (asking.shape[0], -1, self.num_heads, self.num_levels, self.num_points)
        weights = self.attention_weights(asking).reshape(*samples[:3], self.num_levels * self.num_points).softmax(-1)
        read = multi_scale_deformable_attn_pytorch(
            values.reshape(values.shape[0], values.shape[1], self.num_heads, -1),
            spatial_shapes,
            self.locate(self.sampling_offsets(asking).reshape(*samples, 2), reference_points, spatial_shapes),
            weights.reshape(samples),
        )
        update: Tensor = self.dropout(batch_first(self.output_proj(read)))
        return update + (query if identity is None else identity)
