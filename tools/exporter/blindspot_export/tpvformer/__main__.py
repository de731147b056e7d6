"""Exports TPVFormer with its card, for nuScenes' six cameras."""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from typing import Sequence

from .. import ExportError, Report, export
from ..commands import positive, run
from ..surround.options import fill_weights, make_surround_parser
from . import CONFIGS, TPVFormer, example_arguments, load_checkpoint, make_card, randomise


def parse(words: Sequence[str] | None) -> argparse.Namespace:
    parser = make_surround_parser("tpvformer", __doc__, CONFIGS)
    parser.add_argument(
        "--output",
        choices=("voxels", "points"),
        help="the logits to attack; points need a lidar sweep (default: voxels for occupancy, points for lidarseg)",
    )
    parser.add_argument("--cells", type=positive, nargs=3, metavar=("X", "Y", "Z"), help="another size of grid")
    return parser.parse_args(words)


def export_tpvformer(options: argparse.Namespace) -> Report:
    config = CONFIGS[options.config].reduced() if options.reduced else CONFIGS[options.config]
    if options.cells:
        if min(options.cells) < 2:
            raise ExportError("--cells needs two or more along each axis")
        config = replace(config, cells=tuple(options.cells))
    model = TPVFormer(config)
    note = fill_weights(model, options, load_checkpoint, randomise)
    points = options.output == "points" if options.output else options.config == "lidarseg"
    card = make_card(config, note, options.size, points)
    arguments = example_arguments(options.size, points)
    return export(model, arguments, options.out, card, format=options.format, check=options.check)


def main(words: Sequence[str] | None = None) -> int:
    options = parse(words)
    return run(lambda: export_tpvformer(options))


if __name__ == "__main__":
    sys.exit(main())
