"""Runs Blindspot and its peers in turn, and prints the tables of docs/performance.md."""

import argparse
import os
from pathlib import Path

from tools.benchmark.processes import ROOT
from tools.benchmark.sections import SECTIONS
from tools.benchmark.setting import Setting


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run benchmark", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--work", type=Path, default=ROOT / "build/benchmark", help="for models and the plot")
    parser.add_argument(
        "--nuscenes",
        type=Path,
        default=Path(os.environ.get("BLINDSPOT_TEST_DATA", "")) / "nuscenes-0061",
        help="the yardstick's frame: a folder with expected-lidar2img.json and the images that it names",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()!r}")
    names = arguments.sections or list(SECTIONS)
    needs_frame = set(names) - {
        "libraries",
        "live-resnet",
        "backbones",
        "forecasts",
        "endurance",
        "scaling",
        "bfloat16",
        "tables",
        "soak",
        "scoring",
    }
    if needs_frame and not (arguments.nuscenes / "expected-lidar2img.json").exists():
        parser.error(f"{', '.join(sorted(needs_frame))}: give --nuscenes, or set BLINDSPOT_TEST_DATA")
    arguments.work.mkdir(parents=True, exist_ok=True)
    os.environ["BLINDSPOT_DEVICE"] = "cpu"  # As the peers. gpu-check times a GPU.
    for name in names:
        SECTIONS[name](Setting(arguments.work.resolve(), arguments.nuscenes.resolve()))


if __name__ == "__main__":
    main()
