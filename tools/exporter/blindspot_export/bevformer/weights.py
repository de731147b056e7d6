"""BEVFormer's weights: from an official checkpoint, or random."""

from __future__ import annotations

import os

from ..surround.checkpoint import load_strictly
from ..surround.random_weights import PIXEL_DEVIATION, fill_at_random
from .model import BEVFormer

# A random map is noise from cell to cell, so if each layer moved its centres far, the next would magnify rounding.
CENTRE_GAIN = 0.02


def load_checkpoint(model: BEVFormer, path: str | os.PathLike[str]) -> None:
    mend = (
        "Choose tiny for bevformer_tiny_epoch_24's weights, small for bevformer_small_epoch_24's and base for "
        "bevformer_r101_dcn_24ep's, with the grid and the layers that they were trained with"
    )
    load_strictly(model, path, mend)


def randomise(model: BEVFormer, seed: int = 0) -> BEVFormer:
    fill_at_random(model, seed, PIXEL_DEVIATION if model.config.is_fcos3d else 1.0)
    for name, parameter in model.pts_bbox_head.reg_branches.named_parameters():
        if name.endswith(".4.weight"):
            parameter.detach()[:2] *= CENTRE_GAIN
    return model
