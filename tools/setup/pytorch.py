"""The Python whose PyTorch is built against: the user's own, or .venv with a release that the driver can run."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from . import conda
from .cuda import why_unusable
from .driver import Driver
from .shell import ROOT, Failure, call, output, say, version_of

VENV = ROOT / ".venv"
OWN_PYTHON = VENV / "bin/python"
PYTHONS_WITH_WHEELS = (3, 10), (3, 14)


@dataclass(frozen=True)
class Torch:
    version: str
    cuda: str | None


@dataclass(frozen=True)
class Release(Torch):
    cuda: str
    torchvision: str
    download_bytes: int


# PyPI has one wheel of a release. The second is the last for CUDA 12.
RELEASES = Release("2.13.0", "13.0", "0.28.0", 2_800_000_000), Release("2.10.0", "12.8", "0.25.0", 4_100_000_000)


def torch_of(python: Path) -> Torch | None:
    found = output(python, "-c", Path(__file__).with_name("find_torch.py").read_text())
    if found is None:
        return None
    _, version, *cuda = found.splitlines()
    return Torch(version, cuda[0] if cuda else None)


def users_torch(python: Path) -> Torch:
    torch = torch_of(python)
    if torch is None:
        raise Failure(f"'{python}' has no PyTorch; set BLINDSPOT_PYTHON to a Python that has, or to 'default'")
    oldest = RELEASES[-1].version
    if version_of(torch.version) < version_of(oldest):
        raise Failure(f"'{python}' has PyTorch {torch.version}, and Blindspot needs {oldest} or newer")
    return torch


def held_release() -> Release | None:
    """The one that .venv has, or was made for."""
    marks = "lib/*/site-packages/torch-{}.dist-info", "for-torch-{}"
    return next((one for one in RELEASES for mark in marks if any(VENV.glob(mark.format(one.version)))), None)


def choose_release(driver: Driver | None) -> Release:
    """What is there stays while it will do, since a cluster's nodes share a checkout and not their drivers."""
    held = held_release()
    releases = [held, *RELEASES] if held else list(RELEASES)
    return next((one for one in releases if driver and not why_unusable(driver, one.cuda)), releases[0])


def has_fit_python() -> bool:
    oldest, newest = PYTHONS_WITH_WHEELS
    return oldest <= sys.version_info[:2] <= newest and find_spec("ensurepip") is not None


def is_provided(release: Release) -> bool:
    return held_release() == release and OWN_PYTHON.exists() and is_installed(ROOT / "tools/requirements.txt")


def provide(release: Release) -> None:
    # A Python from conda-forge comes back to the same place after the cache was emptied, which mends .venv.
    base = sys.executable if has_fit_python() else conda.provide(conda.PYTHON) / "bin/python3"
    if held_release() != release or not OWN_PYTHON.exists():
        # The libraries of two CUDAs have files in common, so one PyTorch cannot be installed over another.
        call(base, "-m", "venv", "--clear", VENV)
        (VENV / f"for-torch-{release.version}").touch()
    install(ROOT / "tools/requirements.txt")


def is_installed(requirements: Path) -> bool:
    stamp = VENV / f"installed-{requirements.name}"
    return stamp.exists() and stamp.read_bytes() == requirements.read_bytes()


def install(requirements: Path, *options: str) -> None:
    """Into .venv, unless that very list is there already."""
    if is_installed(requirements):
        return
    release = held_release()
    assert release is not None
    pins = VENV / "constraints.txt"
    pins.write_text(f"torch=={release.version}\ntorchvision=={release.torchvision}\n")
    names = [line for line in requirements.read_text().splitlines() if not line.startswith("#")]
    say(f"installing into .venv with pip: {' '.join(names)}")
    # A package that was cut off halfway may look whole to pip. What was downloaded is in pip's cache.
    begun = VENV / f"begun-{requirements.name}"
    again = ["--ignore-installed"] if begun.exists() else []
    begun.write_bytes(requirements.read_bytes())
    call(OWN_PYTHON, "-m", "pip", "install", "--constraint", pins, "--requirement", requirements, *again, *options)
    begun.replace(VENV / f"installed-{requirements.name}")
