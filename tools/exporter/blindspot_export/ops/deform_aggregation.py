"""Sparse4D's deformable aggregation as grid_sample, a product and a sum for each camera and level."""

from __future__ import annotations

import torch
from torch import Tensor

from .deform_attention import level_sizes, sample_sum

OUTSIDE = -3.0  # A place on grid_sample's scale that touches no pixel, even of a map that is one pixel wide.


def cells_of(feature_maps: Tensor, start: int, count: int) -> Tensor:
    if not isinstance(start, int) and hasattr(torch, "_check"):
        torch._check(start >= 0)  # To torch.export a tensor's numbers are unknowns.
        torch._check(start + count <= feature_maps.shape[1])
    return feature_maps.narrow(1, start, count)


def deformable_aggregation_function(
    feature_maps: Tensor, spatial_shape: Tensor, scale_start_index: Tensor, sampling_location: Tensor, weights: Tensor
) -> Tensor:
    """Returns [batch, anchors, channels]. A point counts for a camera only if it is strictly inside the image.

    feature_maps: [batch, cells of all cameras and levels, channels].
    spatial_shape: [cameras, levels, 2], as (height, width).
    scale_start_index: [cameras, levels], the first cell of each map.
    sampling_location: [batch, anchors, points, cameras, 2], as (x, y) from 0 to 1.
    weights: [batch, anchors, points, cameras, levels, groups].
    """
    batch, _, channels = (int(size) for size in feature_maps.shape)
    cameras, levels, groups = (int(size) for size in weights.shape[3:])
    if [int(size) for size in spatial_shape.shape] != [cameras, levels, 2]:
        raise ValueError(f"spatial_shape is {list(spatial_shape.shape)}, where [{cameras}, {levels}, 2] is needed")
    if channels % groups:
        raise ValueError(f"{channels} channels cannot be shared among {groups} groups")
    dtype = torch.promote_types(feature_maps.dtype, torch.float32)
    feature_maps, places, weights = (tensor.to(dtype) for tensor in (feature_maps, sampling_location, weights))
    is_inside = ((places > 0) & (places < 1)).all(-1, keepdim=True)
    grids = (2 * places - 1).masked_fill(~is_inside, OUTSIDE)
    by_group = weights.permute(3, 4, 0, 5, 1, 2)
    sizes, starts = level_sizes(spatial_shape.flatten(0, 1)), scale_start_index.flatten().tolist()
    total = None
    for camera in range(cameras):
        grid = grids[:, None, :, :, camera].expand(-1, groups, -1, -1, -1).flatten(0, 1)
        for level in range(levels):
            (height, width), start = sizes[camera * levels + level], starts[camera * levels + level]
            cells = cells_of(feature_maps, start, height * width).unflatten(2, (groups, channels // groups))
            # Channels stay last in memory, which is how the fused kernel reads them.
            maps = cells.transpose(1, 2).reshape(batch * groups, height, width, channels // groups).permute(0, 3, 1, 2)
            read = sample_sum(maps, grid, by_group[camera, level].flatten(0, 1))
            total = read if total is None else total + read
    if total is None:
        raise ValueError("deformable aggregation needs at least one camera and one level")
    return total.reshape(batch, channels, -1).transpose(1, 2).contiguous()
