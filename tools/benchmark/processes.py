"""Runs one contestant in a process of its own, and gives what it reported."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
Figures = dict[str, Any]


def blindspot(*words: object) -> Figures:
    """Its peak_bytes is the worker's peak resident memory, as the kernel reports it."""
    command = [str(word) for word in (ROOT / "build/bin/blindspot", *words, "--json")]
    figures: Figures = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    if figures["outcome"] not in ("finished", "over-budget"):
        raise SystemExit(figures["error"])
    return figures


def peer(module: str, *words: object, timeout: float | None = None) -> Figures:
    """Runs a module of this package with huge pages on, which is PyTorch's fastest setting on the CPU."""
    command = [sys.executable, "-m", f"tools.benchmark.{module}", *map(str, words)]
    environment = os.environ | {"THP_MEM_ALLOC_ENABLE": "1"}
    try:
        done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, env=environment, timeout=timeout)
    except subprocess.TimeoutExpired:
        return {"error": f"not finished after {timeout} s"}
    if done.returncode != 0:
        return {"error": (done.stderr.strip().splitlines() or [f"exit status {done.returncode}"])[-1][:200]}
    figures: Figures = json.loads((done.stdout.splitlines() or ["{}"])[-1])
    return figures


def required(figures: Figures) -> Figures:
    if "error" in figures:
        raise SystemExit(figures["error"])
    return figures


def peak_resident_bytes() -> int:
    """Of this process alone: getrusage would count the memory of the parent that forked it."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
