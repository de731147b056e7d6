"""What the commands that export a ready-made model share."""

from __future__ import annotations

import argparse
import sys
from typing import Callable

from .checking import CHECKS
from .errors import CheckError, ExportError
from .exporting import Report
from .formats import FORMATS

NUSCENES_CAMERAS = ("CAM_FRONT", "CAM_FRONT_RIGHT", "CAM_FRONT_LEFT", "CAM_BACK", "CAM_BACK_LEFT", "CAM_BACK_RIGHT")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def make_parser(module: str, description: str | None, check: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"python -m blindspot_export.{module}", description=description)
    parser.add_argument("--out", required=True, metavar="FILE", help="the file to write")
    parser.add_argument("--format", choices=("auto", *FORMATS), default="auto")
    parser.add_argument(
        "--check", choices=CHECKS, default=check, help=f"what to compare with the eager model (default: {check})"
    )
    return parser


def run(action: Callable[[], Report]) -> int:
    """The exit status, as Blindspot's own: 0 done, 1 failed, 2 bad input, 130 interrupted."""
    try:
        print(action())
    except ExportError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1 if isinstance(error, CheckError) else 2
    except KeyboardInterrupt:
        return 130
    return 0
