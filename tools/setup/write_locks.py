"""Solves for the newest packages that fit, and rewrites locks/: .venv/bin/python -m tools.setup.write_locks"""

from __future__ import annotations

import asyncio
import re

import rattler

from .conda import LOCKS
from .conda_installer import channel

OLDEST_SYSTEM = {"__glibc": "2.31", "__linux": "4.15", "__unix": "0"}
# GCC 13 is the newest that every nvcc 12.4 and later takes. PyTorch's wheels are for glibc 2.28, and GNU's OpenMP.
COMPILER = "gxx_impl_linux-64 13.*", "sysroot_linux-64 2.28.*", "binutils", "cmake", "ninja", "ccache"
LIBRARIES = (
    *("qt6-main 6.12.*", "libgl-devel", "libopencv 4.* headless*", "_openmp_mutex * *gnu"),
    *("libexif", "libjpeg-turbo", "libpng", "libtiff", "libwebp-base"),
    *("cli11", "libzip", "nlohmann_json", "openssl", "rapidjson", "sqlitecpp", "zstd"),
)
# Locks that share a folder are solved together.
SOLVES: list[dict[str, tuple[str, ...]]] = [
    {"compiler": COMPILER, "libraries": LIBRARIES},
    {"python": ("python 3.12.*",)},
    {"test-tools": ("git", "openssh", "poppler", "procps-ng")},
    {"worker-headers": ("nlohmann_json", "openssl")},
    {"cuda-12": ("cuda-nvcc-impl", "cuda-version 12.8.*")},
    {"cuda-13": ("cuda-nvcc-impl", "cuda-version 13.0.*")},
]
# What only the modules of OpenCV that we do not link depend on: video, networks, HDF5, text and Python.
UNUSED = {"libopencv": r"ffmpeg|libopenvino.*|hdf5|libprotobuf|libabseil|.*harfbuzz|python.*|numpy"}


def name_in(spec: str) -> str:
    return re.split(r"[ <>=\[]", spec)[0]


def needed(specs: tuple[str, ...], solved: dict[str, rattler.RepoDataRecord]) -> list[rattler.RepoDataRecord]:
    found: dict[str, rattler.RepoDataRecord] = {}
    waiting = list(map(name_in, specs))
    while waiting:
        name = waiting.pop()
        if name in solved and name not in found:
            found[name] = solved[name]
            others = map(name_in, solved[name].depends)
            waiting += [other for other in others if not re.fullmatch(UNUSED.get(name, ""), other)]
    return [found[name] for name in sorted(found)]


async def main() -> None:
    system = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), "0")
        for name, version in OLDEST_SYSTEM.items()
    ]
    for locks in SOLVES:
        wanted = [spec for specs in locks.values() for spec in specs]
        records = await rattler.solve([channel()], wanted, platforms=["linux-64", "noarch"], virtual_packages=system)
        solved = {record.name.normalized: record for record in records}
        for lock, specs in locks.items():
            lines = [
                f"{record.subdir}/{record.file_name} {record.size} {(record.sha256 or b'').hex()}\n"
                for record in needed(specs, solved)
            ]
            (LOCKS / f"{lock}.txt").write_text("".join(lines))


if __name__ == "__main__":
    asyncio.run(main())
