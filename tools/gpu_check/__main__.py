"""Checks and times Blindspot on a GPU, part by part. A part's entry in the file of results replaces its earlier one."""

import argparse
import multiprocessing
import os
import signal
import tempfile
import time
import warnings
from contextlib import suppress
from pathlib import Path

import torch

from tools.gpu_check import correctness, speed
from tools.gpu_check.results import Results
from tools.gpu_check.subject import Setup

PARTS = {
    "kernels": correctness.kernels,
    "jobs": correctness.jobs,
    "yardstick": speed.yardstick,
    "tpvformer": speed.tpvformer,
    "operators": correctness.operators,
}


def run_part(name: str, setup: Setup) -> None:
    os.setpgrp()
    warnings.simplefilter("ignore")  # Exporting warns of much that does not matter here.
    with setup.results.attempt(name):
        if setup.device != "cpu" and torch.cuda.is_available():
            setup.results.set(gpu=torch.cuda.get_device_name(setup.device))
        PARTS[name](setup)


def supervise(name: str, setup: Setup, seconds: float) -> bool:
    """In a process of its own, so that a crash or a hang costs only this part."""
    print(f"\n{name}", flush=True)
    results, start = setup.results, time.perf_counter()
    results.set(device=setup.device, torch=torch.__version__, small=setup.is_small, checks=[], figures={})
    process = multiprocessing.get_context("fork").Process(target=run_part, args=(name, setup))
    process.start()
    try:
        process.join(seconds)
    finally:
        status = process.exitcode
        process.kill()
        with suppress(ProcessLookupError):
            os.killpg(process.pid or 0, signal.SIGKILL)
        process.join()
    if status != 0:
        results.check(
            False, f"{name} " + (f"was stopped after {seconds:g} s" if status is None else f"ended with {status}")
        )
    results.set(seconds=round(time.perf_counter() - start))
    return bool(results.get("checks")) and all(check["holds"] for check in results.get("checks"))


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run gpu-check", description=__doc__)
    parser.add_argument("programs", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (default: all)")
    parser.add_argument("--device", default="cuda:0", help="cuda:N, or cpu to rehearse")
    parser.add_argument("--out", type=Path, default=Path("gpu-check.json"), help="(default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=330, help="the most for a part (default: %(default)s)")
    parser.add_argument("--no-yardstick", action="store_true", help="leave out the full-size models")
    parser.add_argument("--small", action="store_true", help="a reduced TPVFormer and two operators, to rehearse")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}")
    os.environ.setdefault("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True")  # The peers get what the engine has.
    left_out = ("yardstick", "tpvformer") if arguments.no_yardstick else ()
    failed = []
    for name in arguments.parts or [name for name in PARTS if name not in left_out]:
        with tempfile.TemporaryDirectory() as folder:
            results = Results(arguments.out, name)
            setup = Setup(arguments.programs, arguments.device, Path(folder), results, arguments.small)
            failed += [] if supervise(name, setup, arguments.seconds) else [name]
    verdict = f"FAILED in {', '.join(failed)}" if failed else "passed"
    print(f"\ngpu-check {verdict}, on {arguments.device} with PyTorch {torch.__version__}. See {arguments.out}.")
    raise SystemExit(1 if failed else 0)


if __name__ == "__main__":
    main()
