"""Pinned packages from conda-forge, in the user's cache. A lock has a line a package: file, size, SHA-256."""

from __future__ import annotations

import hashlib
import sys
from pathlib import Path

from . import helpers
from .shell import CACHE, call, say, size_text

LOCKS = Path(__file__).parent / "locks"
BUILD = "compiler", "libraries"
PYTHON = ("python",)
TEST_TOOLS = ("test-tools",)


def packages_of(locks: tuple[str, ...]) -> list[str]:
    return sorted({line for lock in locks for line in (LOCKS / f"{lock}.txt").read_text().splitlines()})


def prefix_of(locks: tuple[str, ...]) -> Path:
    """Named by what it holds, so that checkouts share it and none changes it under another."""
    digest = hashlib.sha256("\n".join(packages_of(locks)).encode()).hexdigest()
    return CACHE / f"{locks[-1]}-{digest[:10]}"


def is_provided(locks: tuple[str, ...]) -> bool:
    return (prefix_of(locks) / "whole").exists()


def download_bytes(locks: tuple[str, ...]) -> int:
    return 0 if is_provided(locks) else sum(int(line.split()[1]) for line in packages_of(locks))


def provide(locks: tuple[str, ...]) -> Path:
    prefix = prefix_of(locks)
    if not is_provided(locks):
        say(f"installing {' and '.join(locks)} from conda-forge, {size_text(download_bytes(locks))}, into {prefix}")
        install(locks, prefix)
        (prefix / "whole").touch()
    return prefix


def install(locks: tuple[str, ...], prefix: Path) -> None:
    rattler = helpers.provide(helpers.RATTLER)
    call(sys.executable, "-m", "tools.setup.conda_installer", prefix, *locks, PYTHONPATH=str(rattler))


if __name__ == "__main__":  # For cmake --install: PREFIX LOCK...
    install(tuple(sys.argv[2:]), Path(sys.argv[1]))
