"""The compiler, CMake and libraries: all the system's or all conda-forge's, since the two do not link together."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import conda
from .cmake_cache import read_cache
from .shell import Failure


@dataclass(frozen=True)
class Toolchain:
    compiler: str
    prefix: str = ""  # conda-forge's folder, if they come from there.
    has_qcustomplot: bool = False

    def variables(self) -> dict[str, str]:
        """For CMake, in any build folder."""
        if not self.prefix:
            return {}
        path = f"{self.prefix}/bin{os.pathsep}{os.environ.get('PATH', '')}"
        return {"PATH": path, "CXX": self.compiler, "BLINDSPOT_CONDA_PREFIX": self.prefix}


class Unfit(Failure):
    pass


def from_conda() -> Toolchain:
    prefix = conda.prefix_of(conda.BUILD)
    return Toolchain(f"{prefix}/bin/x86_64-conda-linux-gnu-g++", str(prefix))


def from_system(window: bool) -> Toolchain:
    for program in ("cmake", "ninja"):
        if shutil.which(program) is None:
            raise Unfit(f"there is no {program}")
    with tempfile.TemporaryDirectory() as folder:
        probe = Path(__file__).parent / "probe"
        command = ["cmake", "-G", "Ninja", "-S", str(probe), "-B", folder, f"-DBLINDSPOT_WINDOW={window}"]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        if done.returncode != 0:
            first = re.search(r"CMake Error.*\n((?:.+\n?)*)", done.stderr)
            raise Unfit(" ".join((first[1] if first else done.stderr).split()).split(" with any of")[0].rstrip("."))
        found = read_cache(Path(folder))
    return Toolchain(found["CMAKE_CXX_COMPILER"], has_qcustomplot=Path(found.get("QCUSTOMPLOT_LIBRARY", "")).is_file())
