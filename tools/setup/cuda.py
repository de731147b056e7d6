"""Which GPUs and drivers a release of CUDA runs on, and an nvcc for it."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .driver import Driver
from .shell import output, say, version_of


@dataclass(frozen=True)
class Generation:
    """A program runs on any driver of its CUDA's major version, or a later one."""

    oldest_driver: int
    oldest_gpu: tuple[int, ...]  # That PyTorch's wheels have code for.
    toolkit: str  # Among the locks of conda-forge's packages.


GENERATIONS = {12: Generation(525, (7, 0), "cuda-12"), 13: Generation(580, (7, 5), "cuda-13")}


def dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


def why_unusable(driver: Driver, cuda: str) -> str | None:
    """What keeps a PyTorch for that CUDA from this machine's GPUs."""
    major = version_of(cuda)[0]
    if major not in GENERATIONS:
        return f"is for CUDA {cuda}, which Blindspot does not build with"
    needs = GENERATIONS[major]
    if driver.cuda[0] < major:
        return f"needs NVIDIA's driver {needs.oldest_driver} or newer, and this one is for CUDA {dotted(driver.cuda)}"
    if max(driver.capabilities) < needs.oldest_gpu:
        here = dotted(max(driver.capabilities))
        return f"needs a GPU of compute capability {dotted(needs.oldest_gpu)} or more, and this one has {here}"
    return None


def system_nvccs() -> list[str]:
    homes = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH")]
    places = [os.environ.get("CUDACXX"), *(f"{home}/bin/nvcc" for home in homes if home), "nvcc"]
    toolkits = Path(os.environ.get("BLINDSPOT_TOOLKITS", "/usr/local"))
    places += map(str, sorted(toolkits.glob("cuda*/bin/nvcc")))
    found = (shutil.which(place) for place in places if place)
    return list(dict.fromkeys(os.path.realpath(path) for path in found if path))


def why_unsuitable(nvcc: str, cuda: str, compiler: str | None) -> str | None:
    release = re.search(r"release (\d+\.\d+)", output(nvcc, "--version") or "")
    if not release:
        return "it does not run"
    if version_of(release[1])[0] != version_of(cuda)[0]:
        return f"it is for CUDA {release[1]}, and PyTorch is for {cuda}"
    if compiler is None:
        return None
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "probe.cu")
        source.write_text("#include <cuda_bf16.h>\n#include <array>\n__global__ void probe() {}\nint main() {}\n")
        if output(nvcc, "-ccbin", compiler, "-std=c++17", "-arch=sm_90", source, "-o", Path(folder, "probe")) is None:
            return f"it does not work with {compiler}"
    return None


def first_suitable(nvccs: list[str], cuda: str, compiler: str | None) -> str | None:
    for nvcc in nvccs:
        reason = why_unsuitable(nvcc, cuda, compiler)
        if reason is None:
            return nvcc
        say(f"leaving out {nvcc}: {reason}")
    return None
