"""Compares each CUDA kernel and whole gradients with the CPU's, checks the meters, and times the yardstick."""

import argparse
import os
import subprocess
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import torch

from tools.benchmark.yardstick_model import HEIGHT, WIDTH
from tools.gpu_check import peers
from tools.gpu_check.models import SMALL, VIEWS, Classifier, Fusion, synthetic_levels
from tools.gpu_check.ours import Figures, Subject

BUDGET_MIB = 3072
REPEAT = 3
# Gradients come back as float32. In float32, ReLUs near zero flip, and two right ones are about 0.7% apart.
FLOAT64_TOLERANCE, FLOAT32_TOLERANCE = 1e-6, 0.02


def check(holds: bool, what: str) -> bool:
    print(("ok      " if holds else "FAILED  ") + what, flush=True)
    return holds


def agree(name: str, ours: Figures, reference: Figures, tolerance: float) -> bool:
    if error := ours.get("error") or reference.get("error"):
        return check(False, f"{name}: {error}")
    apart = float((ours["gradient"].double() - reference["gradient"]).norm() / reference["gradient"].double().norm())
    return check(apart <= tolerance, f"{name}: off by {apart:.2g}, of {tolerance:g} allowed")


def small_models(program: Path, folder: Path, device: str) -> Iterator[bool]:
    subject = Subject(program, folder, synthetic_levels(*SMALL))
    for make in (Classifier, Fusion):
        for dtype, tolerance in ((torch.float64, FLOAT64_TOLERANCE), (torch.float32, FLOAT32_TOLERANCE)):
            torch.manual_seed(0)
            subject.save(make().eval().to(dtype))
            name, on_cpu = f"{make.__name__}'s gradient, {dtype}", subject.gradient("cpu")
            yield agree(name, subject.gradient(device), on_cpu, tolerance)
            yield agree(f"{name}, ATen only", subject.gradient(device, aten_only=True), on_cpu, tolerance)


def print_table(rows: dict[str, Figures]) -> None:
    def gib(count: int | None) -> str:
        return "" if count is None else f"{count / 2**30:.2f} GiB"

    print("\n| Way | Step | Reserved | With the context | Planned | |\n|---|---|---|---|---|---|")
    for name, figures in rows.items():
        if "error" in figures:
            print(f"| {name} | | | | | {figures['error']} |")
            continue
        reserved = figures.get("reserved_bytes") or figures["peak_bytes"] - figures["context_bytes"]
        memory = " | ".join(map(gib, (reserved, figures.get("peak_bytes"), figures.get("planned_peak_bytes"))))
        print(f"| {name} | {figures['step_seconds']:.3f} s | {memory} | {', '.join(figures.get('warnings', []))} |")


def yardstick(program: Path, folder: Path, device: str) -> Iterator[bool]:
    subject = Subject(program, folder, synthetic_levels(HEIGHT, WIDTH))
    subject.save(peers.build(), device)
    torch.cuda.empty_cache()
    tight = subject.gradient(device, mebibytes=BUDGET_MIB, repeat=REPEAT)
    free = subject.gradient(device, repeat=REPEAT)
    rows = {
        "Blindspot, 3 GiB": tight,
        "Blindspot, what is free": free,
        "Blindspot, ATen only": subject.gradient(device, repeat=REPEAT, aten_only=True),
        "Blindspot, TF32": subject.gradient(device, repeat=REPEAT, precision="tf32"),
        "Blindspot, one view": subject.gradient(device, views=1, repeat=REPEAT),
        "Plain autograd": peers.gradient("plain", subject.levels, device, VIEWS, REPEAT),
        "A checkpoint per block": peers.gradient("blocks", subject.levels, device, VIEWS, REPEAT),
        "Expert": peers.gradient("expert", subject.levels, device, VIEWS, REPEAT),
        "Expert, TF32": peers.gradient("expert", subject.levels, device, VIEWS, REPEAT, allows_tf32=True),
        "Expert, one view": peers.gradient("expert", subject.levels, device, 1, REPEAT),
    }
    yield agree("the yardstick's gradient and the CPU's", free, subject.gradient("cpu"), FLOAT32_TOLERANCE)
    yield agree("the yardstick's gradient and the expert's", free, rows["Expert"], FLOAT32_TOLERANCE)
    if "error" not in tight:  # Not fitting is a missed target, which the table shows. Passing the budget is a fault.
        yield agree("the yardstick's gradient at 3 GiB", tight, free, FLOAT32_TOLERANCE)
        yield check(tight["peak_bytes"] <= BUDGET_MIB << 20, "the budget holds")
    print(f"\nThe yardstick, with random weights and a synthetic frame, on {torch.cuda.get_device_name(device)}:")
    print_table(rows)
    if "error" not in tight and "error" not in rows["Expert"]:
        ratio = tight["step_seconds"] / rows["Expert"]["step_seconds"]
        print(f"\nAt 3 GiB a step takes {ratio:.2f}x the expert's time. The target is 0.6x.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="gpu-check", description=__doc__)
    parser.add_argument("program", type=Path, help="blindspot-gpu-check")
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--no-yardstick", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # Tracing warns of every size that it reads.
    os.environ.setdefault("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True")  # The peers get what the engine has.
    start = time.perf_counter()
    status = subprocess.run([arguments.program, arguments.device], check=False).returncode
    if status not in (0, 1):
        raise SystemExit(f"gpu-check could not use {arguments.device}.")
    with tempfile.TemporaryDirectory() as name:
        results = [status == 0, *small_models(arguments.program, Path(name), arguments.device)]
        if not arguments.no_yardstick:
            results += yardstick(arguments.program, Path(name), arguments.device)
    verdict = "passed" if all(results) else "FAILED"
    print(f"\ngpu-check {verdict} in {time.perf_counter() - start:.0f} s, with PyTorch {torch.__version__}.")
    raise SystemExit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
