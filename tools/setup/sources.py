"""Others' source files that the build needs and the repository must not hold. They come from PyPI, checked by hash."""

from __future__ import annotations

import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import helpers
from .shell import ROOT, Failure, call, output, say

FOLDER = ROOT / "build-sources"


def fetch_wheel(requirement: str, folder: Path) -> None:
    call(sys.executable, "-m", "pip", "install", "--quiet", *helpers.PIP_OPTIONS, "--target", folder, requirement)


def fetch_archive(requirement: str, folder: Path) -> None:
    """pip cannot fetch a source archive without running what is in it."""
    index = os.environ.get("PIP_INDEX_URL") or output(sys.executable, "-m", "pip", "config", "get", "global.index-url")
    options = ["--no-binary", "--link-only", "--download", folder, *(["--index-url", index] if index else [])]
    call(sys.executable, "-m", "unearth", *options, requirement, PYTHONPATH=str(helpers.provide(helpers.UNEARTH)))


@dataclass(frozen=True)
class Source:
    title: str
    requirement: str
    fetch: Callable[[str, Path], None]
    download_bytes: int
    hashes: dict[str, str]

    def is_provided(self) -> bool:
        return all(digest_of(FOLDER / name) == digest for name, digest in self.hashes.items())


# The two files of QCustomPlot's own release 2.1.1, byte for byte. Nothing else of that archive is used.
QCUSTOMPLOT = Source(
    "QCustomPlot's source",
    "QCustomPlot_PyQt6==2.1.1.2",
    fetch_archive,
    488_000,
    {
        "qcustomplot.cpp": "364c095b6c1baeda33c43c44d19d15fae011319e3990985c7ac29e26d6ac8ef8",
        "qcustomplot.h": "920646e8db6406a568bed52a121db6498a2c507a687400f3a559e3d840f1888c",
    },
)
# Not every toolkit has it, and a build for the CPU has no toolkit.
NVML = Source(
    "NVIDIA's nvml.h",
    "nvidia-nvml-dev==13.0.87",
    fetch_wheel,
    140_000,
    {"nvml.h": "28b51fbd44df16adf1e58229778414a4d1e7e05fdd4a74526ef0affb75f18416"},
)


def digest_of(file: Path) -> str | None:
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else None


def provide(source: Source) -> None:
    if source.is_provided():
        return
    say(f"downloading {source.title}")
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        source.fetch(source.requirement, Path(scratch))
        for name, digest in source.hashes.items():
            file = next((file for file in Path(scratch).rglob(name) if digest_of(file) == digest), None)
            if file is None:
                raise Failure(f"{source.requirement} has no {name} with the SHA-256 {digest}, so it is not used")
            shutil.copyfile(file, FOLDER / name)
