"""Builds what gpu-check runs. A bare server has a compiler, CMake, nvcc and PyTorch, and may have no network."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path
from typing import NoReturn

from . import conda, cuda, pytorch, sources
from .build import BUILD, STAMP, build, forget_if_changed, set_up
from .choices import read_choices
from .cmake_cache import read_cache
from .shell import ROOT, Failure, call, python_tool, say

BARE_BUILD = ROOT / "build-gpu-check"
TARGETS = ["blindspot-worker", "blindspot-gpu-check", "blindspot-operator-table"]


def prepare() -> None:
    """Gathers the few files that a bare server lacks."""
    sources.provide(sources.NVML)
    headers = conda.provide(("worker-headers",)) / "include"
    for library in ("nlohmann", "openssl"):
        shutil.copytree(headers / library, sources.FOLDER / "include" / library, dirs_exist_ok=True)
    shutil.rmtree(sources.FOLDER / "python", ignore_errors=True)
    sources.fetch_wheel("expecttest==0.3.0", sources.FOLDER / "python")  # PyTorch's operator samples import it.
    say(f"a copy of the checkout with {sources.FOLDER.name}/ runs gpu-check without a network")


def build_bare() -> str:
    """Gives the Python."""
    choices = read_choices(read_cache(BARE_BUILD))
    python = shutil.which(choices.python) or sys.executable
    torch = pytorch.users_torch(Path(python))
    compiler = shutil.which(os.environ.get("CXX", "c++"))
    if compiler is None or shutil.which("cmake") is None or shutil.which("ninja") is None:
        raise Failure("gpu-check needs a C++ compiler, CMake and ninja, or a checkout that ./run has set up")
    nvcc = ""
    if choices.cuda != "OFF":
        nvcc = (torch.cuda and cuda.first_suitable(cuda.system_nvccs(), torch.cuda, compiler)) or ""
        if not nvcc:
            raise Failure(f"gpu-check needs an nvcc for PyTorch's CUDA ({torch.cuda}), which ./run provides")
    if not sources.NVML.is_provided():
        say("gathering what is missing; without a network, run './run gpu-check prepare' elsewhere first")
        prepare()
    settings = {"BLINDSPOT_PYTHON": python, "BLINDSPOT_NVCC": nvcc, "BLINDSPOT_WORKER_ONLY": "ON"}
    forget_if_changed(BARE_BUILD, compiler, nvcc)
    options = [f"-D{name}={value}" for name, value in settings.items()]
    call("cmake", "--preset", choices.preset, "-B", BARE_BUILD, "--log-level=WARNING", *options, CXX=compiler)
    build(TARGETS, {}, BARE_BUILD)
    return python


def run(words: list[str]) -> NoReturn:
    if words == ["prepare"]:
        prepare()
        sys.exit(0)
    if STAMP.exists() and "--bare" not in words:
        choices, variables = set_up()
        build(TARGETS, variables)
        if Path(choices.python) == pytorch.OWN_PYTHON:
            pytorch.install(ROOT / "tools/requirements-ci.txt")
        python, folder = choices.python, BUILD
    else:
        python, folder = build_bare(), BARE_BUILD
    words = [word for word in words if word != "--bare"]
    if words == ["build"]:
        sys.exit(0)
    python_tool(python, "gpu_check", folder / "bin", *words)
