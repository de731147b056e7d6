"""The packages from PyPI that set-up itself uses. They lie in the cache, beside no Python's own."""

from __future__ import annotations

import shutil
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from .shell import CACHE, Failure, call, say

RATTLER = "py-rattler==0.25.0"  # The last for Python 3.8.
UNEARTH = "unearth==0.17.5"
PIP_OPTIONS = "--no-user", "--no-compile", "--only-binary=:all:", "--disable-pip-version-check"


def folder_of(requirement: str) -> Path:
    return CACHE / f"{requirement.replace('==', '-')}-{sys.implementation.cache_tag}"


def provide(requirement: str) -> Path:
    folder = folder_of(requirement)
    if folder.exists():
        return folder
    if find_spec("pip") is None:
        raise Failure(f"'{sys.executable}' has no pip; put a python3 that has first on the PATH")
    say(f"downloading {requirement} with pip")
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        call(sys.executable, "-m", "pip", "install", *PIP_OPTIONS, "--target", f"{scratch}/packages", requirement)
        shutil.move(f"{scratch}/packages", folder)
    return folder
