"""The random generators that a model may draw from: the global ones, and any that it keeps in its attributes."""

from __future__ import annotations

import pickle
import random
from typing import Any, Sequence

import numpy as np
import torch

KINDS = (torch.Generator, np.random.Generator, np.random.RandomState, random.Random)


def global_generators(device: torch.device) -> list[Any]:
    on_device = [torch.cuda.default_generators[device.index]] if device.type == "cuda" else []
    return [torch.default_generator, np.random, random, *on_device]


def state_of(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.get_state() if hasattr(generator, "get_state") else generator.getstate()


def set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    else:
        (generator.set_state if hasattr(generator, "set_state") else generator.setstate)(state)


def is_in_state(generator: Any, state: Any) -> bool:
    now = state_of(generator)
    return torch.equal(now, state) if isinstance(state, torch.Tensor) else pickle.dumps(now) == pickle.dumps(state)


def seed_generators(generators: Sequence[Any], seed: int) -> None:
    """Each gets a seed of its own, or two of one kind would draw the same."""
    for place, generator in enumerate(generators):
        own = (seed + place * 0x9E3779B97F4A7C15) % 2**64 if place > 2 else seed
        if isinstance(generator, torch.Generator):
            generator.manual_seed(own)
        elif isinstance(generator, np.random.Generator):
            set_state(generator, type(generator.bit_generator)(own).state)
        else:
            generator.seed(own % 2**32)
