"""Keeps build/ configured for this machine as it is now, and compiles in it."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

from . import conda, cuda, plan, pytorch, sources
from .choices import Choices, read_choices
from .cmake_cache import read_cache
from .driver import Driver, find_driver
from .shell import CACHE, ROOT, Failure, call, say
from .toolchain import Toolchain

BUILD = ROOT / "build"
STAMP = BUILD / "set-up-for"


def facts_of(choices: Choices, driver: Driver | None) -> str:
    """All that a plan follows from, or that it put in place and may be gone."""
    lists = [*sorted(conda.LOCKS.iterdir()), ROOT / "tools/requirements.txt", *sorted(sources.FOLDER.glob("*.*"))]
    configured = read_cache(BUILD)
    programs = [configured.get(name, "") for name in ("CMAKE_CXX_COMPILER", "CMAKE_COMMAND", "BLINDSPOT_NVCC")]
    files = [*lists, *map(Path, filter(None, programs + cuda.system_nvccs()))]
    dates = [(str(file), file.exists() and file.stat().st_mtime) for file in files]
    return repr((asdict(choices), driver, pytorch.torch_of(Path(choices.python)), dates, ROOT, CACHE))


def forget_if_changed(folder: Path, compiler: str, nvcc: str) -> None:
    """CMake can change none of these in a cache."""
    fixed = {"CMAKE_HOME_DIRECTORY": str(ROOT), "CMAKE_CXX_COMPILER": compiler, "BLINDSPOT_NVCC": nvcc}
    if not fixed.items() <= read_cache(folder).items():
        (folder / "CMakeCache.txt").unlink(missing_ok=True)
        for found in folder.glob("CMakeFiles/*/CMake*Compiler.cmake"):
            found.unlink()


def configure(chosen: plan.Plan) -> None:
    forget_if_changed(BUILD, chosen.tools.compiler, chosen.nvcc)
    settings = {
        "BLINDSPOT_PYTHON": chosen.choices.python,
        "BLINDSPOT_LIBRARIES": chosen.choices.libraries,
        "BLINDSPOT_CUDA": chosen.choices.cuda,
        "BLINDSPOT_WINDOW": chosen.choices.window,
        "BLINDSPOT_NVCC": chosen.nvcc,
    }
    say(f"configuring for PyTorch {chosen.torch.version}" + (f", with {chosen.nvcc}" if chosen.nvcc else ""))
    options = [f"-D{name}={value}" for name, value in settings.items()]
    preset = "--preset", chosen.choices.preset, "--log-level=WARNING"
    call("cmake", *preset, *options, **chosen.tools.variables())


def set_up() -> tuple[Choices, dict[str, str]]:
    """Also gives the variables that the build's programs are to be run with."""
    remembered = read_cache(BUILD)
    if remembered.get("BLINDSPOT_PYTHON") == remembered.get("CMAKE_HOME_DIRECTORY", "") + "/.venv/bin/python":
        del remembered["BLINDSPOT_PYTHON"]  # A copy of the checkout takes its own.
    choices, driver = read_choices(remembered), find_driver()
    if not STAMP.exists() or STAMP.read_text() != facts_of(choices, driver):
        STAMP.unlink(missing_ok=True)
        configure(plan.provide(plan.make_plan(choices, driver, remembered)))
        STAMP.write_text(facts_of(choices, driver))
    configured = read_cache(BUILD)
    tools = Toolchain(configured["CMAKE_CXX_COMPILER"], configured.get("BLINDSPOT_CONDA_PREFIX", ""))
    return choices, tools.variables()


def compile_jobs() -> int:
    """A compiler that is reading LibTorch's headers takes up to 1.5 GB."""
    available = re.search(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())
    cores = len(os.sched_getaffinity(0))
    return max(1, min(cores, int(available[1]) // 1_500_000)) if available else cores


def build(targets: list[str], variables: dict[str, str], folder: Path = BUILD) -> None:
    """A line for each file that is compiled, and none if there is nothing to do."""
    command = ["cmake", "--build", str(folder), "--parallel", str(compile_jobs()), "--target", *targets]
    environment = {**os.environ, **variables}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, errors="replace", env=environment) as ninja:
        for line in ninja.stdout or ():
            if not re.search("^ninja: no work to do|Re-checking globbed directories", line):
                print(line, end="", file=sys.stderr, flush=True)
    if ninja.returncode != 0:
        raise Failure("the build failed; the first error above says why")
