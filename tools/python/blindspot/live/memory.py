"""How much of the device's memory the model takes."""

from __future__ import annotations

import ctypes
import gc
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import ContextManager, Iterator

import torch

TRIM_THRESHOLD, MMAP_THRESHOLD = -1, -3  # Of mallopt().
USUAL_THRESHOLDS = {TRIM_THRESHOLD: 64 * 2**20, MMAP_THRESHOLD: 32 * 2**20}


def kibibytes(file: str, key: str) -> int:
    return int(Path(file).read_text().split(key + ":")[1].split()[0]) * 1024


def resident_bytes() -> int:
    return kibibytes("/proc/self/status", "VmRSS")


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or any(text in str(error) for text in ("out of memory", "allocate memory"))


def trim_heap() -> None:
    """Freed tensors leave holes in the C library's heap, which stay resident and can double a step's memory."""
    ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def heap_threshold(which: int, size: int) -> Iterator[None]:
    """Setting either stops the C library from raising both by itself, so both end where it would take them."""
    mallopt = ctypes.CDLL(None).mallopt
    with ExitStack() as undo:
        for own, usual in USUAL_THRESHOLDS.items():
            mallopt(own, size if own == which else usual)
            undo.callback(mallopt, own, usual)
        yield


def bypassing_heap() -> ContextManager[None]:
    """Before PyTorch 2, a view's convolutions take large scratch buffers, whose holes in the heap are never reused."""
    return heap_threshold(MMAP_THRESHOLD, 2**20) if torch.__version__.startswith("1.") else nullcontext()


def keeping_heap() -> ContextManager[None]:
    """What one step frees then stays resident for the next, which saves faulting it in again."""
    return heap_threshold(TRIM_THRESHOLD, 2**30)


class Meter:
    """`foreign_bytes` are in use for other ends, as in a notebook, and do not count."""

    def __init__(self, device: torch.device, own_bytes: int | None) -> None:
        """With no `own_bytes`, all of the process is the model's."""
        self._device = device
        self.foreign_bytes = self._stale_peak = 0
        if own_bytes is not None:
            self.foreign_bytes = max(self.now() - own_bytes, 0)
            self.restart()

    def now(self) -> int:
        if self._device.type == "cuda":
            return int(torch.cuda.memory_reserved(self._device)) - self.foreign_bytes
        return resident_bytes() - self.foreign_bytes

    def peak(self) -> int:
        if self._device.type == "cuda":
            return int(torch.cuda.max_memory_reserved(self._device)) - self.foreign_bytes
        mark = kibibytes("/proc/self/status", "VmHWM")
        return mark - self.foreign_bytes if mark > self._stale_peak else self.now()

    def restart(self) -> None:
        if self._device.type == "cuda":
            torch.cuda.reset_peak_memory_stats(self._device)
            return
        with suppress(OSError):  # Some sandboxes do not allow it.
            Path("/proc/self/clear_refs").write_text("5")
        mark = kibibytes("/proc/self/status", "VmHWM")
        self._stale_peak = mark if mark > 1.01 * resident_bytes() else 0

    def trim(self) -> None:
        """Returns the memory of freed tensors to the system."""
        gc.collect()
        if self._device.type == "cuda":
            torch.cuda.empty_cache()
        else:
            trim_heap()
