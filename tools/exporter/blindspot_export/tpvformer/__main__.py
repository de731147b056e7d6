"""Exports TPVFormer with its card, for nuScenes' six cameras."""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import Sequence

from .. import ExportError, Report, export
from ..commands import make_parser, positive, run
from . import CONFIGS, TPVFormer, example_arguments, load_checkpoint, make_card, randomise


def parse(words: Sequence[str] | None) -> argparse.Namespace:
    # At full size, eager PyTorch needs over 20 GiB for the gradient.
    parser = make_parser("tpvformer", __doc__, check="outputs")
    parser.add_argument("config", choices=list(CONFIGS))
    weights = parser.add_mutually_exclusive_group(required=True)
    weights.add_argument("--checkpoint", type=Path, metavar="FILE", help="weights in the official layout")
    weights.add_argument("--random-weights", action="store_true", help="to measure cost, never robustness")
    parser.add_argument("--seed", type=int, default=0, help="of the random weights")
    parser.add_argument(
        "--output",
        choices=("voxels", "points"),
        help="the logits to attack; points need a lidar sweep (default: voxels for occupancy, points for lidarseg)",
    )
    parser.add_argument("--size", type=positive, nargs=2, metavar=("H", "W"), help="resize the images to this")
    parser.add_argument("--cells", type=positive, nargs=3, metavar=("X", "Y", "Z"), help="another size of grid")
    parser.add_argument("--reduced", action="store_true", help="few and narrow layers on a small grid, for tests")
    return parser.parse_args(words)


def export_tpvformer(options: argparse.Namespace) -> Report:
    config = CONFIGS[options.config].reduced() if options.reduced else CONFIGS[options.config]
    if options.cells:
        if min(options.cells) < 2:
            raise ExportError("--cells needs two or more along each axis")
        config = replace(config, cells=tuple(options.cells))
    model = TPVFormer(config)
    if options.checkpoint:
        load_checkpoint(model, options.checkpoint)
        note = f"Weights from {options.checkpoint.name}."
    else:
        randomise(model, options.seed)
        note = f"Random weights (seed {options.seed}): this model shows cost, and says nothing about robustness."
    points = options.output == "points" if options.output else options.config == "lidarseg"
    card = make_card(config, note, options.size, points)
    arguments = example_arguments(options.size, points)
    return export(model, arguments, options.out, card, format=options.format, check=options.check)


def main(words: Sequence[str] | None = None) -> int:
    options = parse(words)
    return run(lambda: export_tpvformer(options))


if __name__ == "__main__":
    sys.exit(main())
