"""What a project costs: time to store it, room on the disk, and time to open it."""

import json
import os
import subprocess
from pathlib import Path

from tools.benchmark.processes import ROOT, Figures
from tools.benchmark.window import time_window


def time_storing(project: Path, *words: object) -> Figures:
    """An upper bound: all the processor time of the program that stores, and all the worker's time between steps."""
    project.unlink(missing_ok=True)
    command = [str(word) for word in (ROOT / "build/bin/blindspot", "attack", *words, "--out", project)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)  # Its times are there until it is reaped.
        user, system = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    if process.returncode != 0:
        raise SystemExit(f"{' '.join(command)} ended with status {process.returncode}")
    exported = project.with_suffix(".json")
    subprocess.run([command[0], "export", project, "--figures", exported], capture_output=True, check=True)
    steps = json.loads(exported.read_bytes())["runs"][0]["steps"]
    within = sum(step["seconds"] for step in steps[1:])
    return {
        "step": within / (len(steps) - 1),
        "between": (steps[-1]["ended_at"] - steps[0]["ended_at"] - within) / (len(steps) - 1),
        "program": (int(user) + int(system)) / os.sysconf("SC_CLK_TCK") / len(steps),
        "bytes": project.stat().st_size,
    }


def time_opening(project: Path, is_cached: bool) -> Figures:
    with project.open("rb") as file:
        if is_cached:
            file.read()
        else:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return time_window(project)
