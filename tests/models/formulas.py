"""BEV pooling and deformable aggregation as plain loops over their formulas. They share no code with the stand-ins."""

import itertools
import math

import torch

from tests.exporter.references import bilinear


def pool_by_loops(depth, feat, ranks_depth, ranks_feat, ranks_bev, shape, *_intervals):
    depths, features = depth.reshape(-1).unbind(), feat.reshape(-1, shape[-1]).unbind()
    cells = [feat.new_zeros(shape[-1])] * math.prod(shape[:-1])
    for at_depth, pixel, cell in zip(ranks_depth.tolist(), ranks_feat.tolist(), ranks_bev.tolist(), strict=True):
        cells[cell] = cells[cell] + depths[at_depth] * features[pixel]
    return torch.stack(cells).view(shape).movedim(-1, 1)


def aggregate_by_loops(features, shapes, starts, places, weights):
    result = features.new_zeros(*weights.shape[:2], features.shape[-1])
    for item, anchor, point, camera, level in itertools.product(*map(range, weights.shape[:5])):
        u, v = places[item, anchor, point, camera]
        if 0 < u < 1 and 0 < v < 1:
            (height, width), start = shapes[camera, level].tolist(), starts[camera, level].item()
            image = features[item, start : start + height * width].view(height, width, -1)
            by_channel = weights[item, anchor, point, camera, level].repeat_interleave(
                features.shape[-1] // weights.shape[-1]
            )
            result[item, anchor] += by_channel * bilinear(image, u * width - 0.5, v * height - 0.5)
    return result
