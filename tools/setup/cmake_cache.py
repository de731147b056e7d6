"""A build folder's cache, which is where the set-up's choices are remembered."""

from __future__ import annotations

import re
from pathlib import Path


def read_cache(build: Path) -> dict[str, str]:
    file = build / "CMakeCache.txt"
    return dict(re.findall(r"^(\w+):\w+=(.*)$", file.read_text(), re.MULTILINE)) if file.exists() else {}
