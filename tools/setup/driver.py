"""What NVIDIA's driver says of itself and its GPUs. Run as a module, it prints that."""

from __future__ import annotations

import ctypes
import json
import os
import sys
from dataclasses import dataclass

from .shell import output


@dataclass(frozen=True)
class Driver:
    cuda: tuple[int, ...]  # The newest that it runs.
    capabilities: tuple[tuple[int, ...], ...]  # The compute capability of each GPU.


def find_driver() -> Driver | None:
    """None without a GPU. Another process asks, since a driver that was upgraded without a reboot may crash it."""
    found = json.loads(output(sys.executable, "-m", __name__) or "null")
    return Driver(tuple(found["cuda"]), tuple(map(tuple, found["capabilities"]))) if found else None


def ask() -> dict[str, object] | None:
    os.environ.pop("CUDA_VISIBLE_DEVICES", None)  # The build is for every later job too.
    library = ctypes.CDLL("libcuda.so.1")

    def number(function: str, *arguments: int) -> int:
        value = ctypes.c_int()
        status = getattr(library, function)(ctypes.byref(value), *arguments)
        return value.value if status == 0 else 0

    library.cuInit(0)
    major, minor = 75, 76  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR and _MINOR
    devices = [number("cuDeviceGet", index) for index in range(number("cuDeviceGetCount"))]
    capabilities = [[number("cuDeviceGetAttribute", part, device) for part in (major, minor)] for device in devices]
    version = number("cuDriverGetVersion")
    return {"cuda": [version // 1000, version % 1000 // 10], "capabilities": capabilities} if devices else None


if __name__ == "__main__":
    print(json.dumps(ask()))
