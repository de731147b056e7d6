"""Exports BEVFormer with its card, for nuScenes' six cameras."""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from typing import Sequence

from .. import Report, export
from ..commands import positive, run
from ..surround.options import fill_weights, make_surround_parser
from . import CONFIGS, BEVFormer, Config, example_arguments, load_checkpoint, make_card, randomise


def parse(words: Sequence[str] | None) -> argparse.Namespace:
    parser = make_surround_parser("bevformer", __doc__, CONFIGS)
    parser.add_argument("--cells", type=positive, nargs=2, metavar=("X", "Y"), help="another size of grid")
    parser.add_argument("--layers", type=positive, metavar="N", help="another number of the encoder's layers")
    parser.add_argument(
        "--shift",
        choices=("both", "history"),
        default="both",
        help="which maps the car's motion shifts in temporal attention: both, as in the code that the official "
        "checkpoints and their figures come from, or the history alone, as in the code since July 2023 (default: both)",
    )
    return parser.parse_args(words)


def config_of(options: argparse.Namespace) -> Config:
    config = CONFIGS[options.config].reduced() if options.reduced else CONFIGS[options.config]
    (height, width), (columns, rows) = options.size or config.size, options.cells or config.cells
    return replace(
        config,
        size=(height, width),
        cells=(columns, rows),
        encoder_layers=options.layers or config.encoder_layers,
        shifts_both=options.shift == "both",
    )


def export_bevformer(options: argparse.Namespace) -> Report:
    config = config_of(options)
    model = BEVFormer(config)
    note = fill_weights(model, options, load_checkpoint, randomise)
    card = make_card(config, note if config.shifts_both else f"{note} Motion shifts the history alone.")
    return export(model, example_arguments(config), options.out, card, format=options.format, check=options.check)


def main(words: Sequence[str] | None = None) -> int:
    options = parse(words)
    return run(lambda: export_bevformer(options))


if __name__ == "__main__":
    sys.exit(main())
