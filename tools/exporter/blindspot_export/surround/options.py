"""The options that both models' commands have."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Callable, Iterable, TypeVar

from torch import nn

from ..commands import make_parser, positive

Model = TypeVar("Model", bound=nn.Module)


def make_surround_parser(module: str, description: str | None, configs: Iterable[str]) -> argparse.ArgumentParser:
    # At full size, eager PyTorch needs over 20 GiB for the gradient.
    parser = make_parser(module, description, check="outputs")
    parser.add_argument("config", choices=list(configs))
    weights = parser.add_mutually_exclusive_group(required=True)
    weights.add_argument("--checkpoint", type=Path, metavar="FILE", help="weights in the official layout")
    weights.add_argument("--random-weights", action="store_true", help="to measure cost, never robustness")
    parser.add_argument("--seed", type=int, default=0, help="of the random weights")
    parser.add_argument("--size", type=positive, nargs=2, metavar=("H", "W"), help="resize the images to this")
    parser.add_argument("--reduced", action="store_true", help="few and narrow layers on a small grid, for tests")
    return parser


def fill_weights(
    model: Model,
    options: argparse.Namespace,
    load: Callable[[Model, Path], None],
    randomise: Callable[[Model, int], Model],
) -> str:
    """Returns the card's note, which says where they are from."""
    if options.checkpoint:
        load(model, options.checkpoint)
        return f"Weights from {options.checkpoint.name}."
    randomise(model, options.seed)
    return f"Random weights (seed {options.seed}): this model shows cost, and says nothing about robustness."
