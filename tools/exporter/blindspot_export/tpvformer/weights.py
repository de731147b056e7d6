"""TPVFormer's weights: from an official checkpoint, or random."""

from __future__ import annotations

import os

from ..surround.checkpoint import load_strictly
from ..surround.random_weights import fill_at_random
from .model import TPVFormer


def load_checkpoint(model: TPVFormer, path: str | os.PathLike[str]) -> None:
    load_strictly(model, path, "Choose occupancy for tpv04_occupancy's weights, and lidarseg for tpv_lidarseg's")


def randomise(model: TPVFormer, seed: int = 0) -> TPVFormer:
    fill_at_random(model, seed)
    return model
