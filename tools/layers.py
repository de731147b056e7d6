"""Fails if folders include one another in a circle: python -m tools.layers."""

import re
import sys
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)
INCLUDE_ROOTS = Path("backend"), Path("app"), Path()


def room_of(file: Path) -> Path:
    """The subfolders of graph and of engine are parts of one design, and may use each other."""
    return Path(*file.parts[:2]) if file.parts[1] in ("graph", "engine") else file.parent


def dependencies() -> dict[Path, set[Path]]:
    used: dict[Path, set[Path]] = defaultdict(set)
    for file in (file for top in ("app", "backend", "widgets") for file in Path(top).rglob("*.[ch]*")):
        headers = (root / name for name in INCLUDE.findall(file.read_text()) for root in INCLUDE_ROOTS)
        used[room_of(file)] |= {room_of(header) for header in headers if header.exists()} - {room_of(file)}
    return used


if __name__ == "__main__":
    try:
        TopologicalSorter(dependencies()).prepare()
    except CycleError as error:
        sys.exit("Each of these folders includes the next: " + ", ".join(map(str, reversed(error.args[1]))))
