"""Runs window.cpp, crowded_window.cpp and soak.cpp under Xvfb."""

import json
import os
import subprocess

from tools.benchmark.processes import ROOT, Figures

# The clock is read inside xvfb-run, so that the X server's start does not count and the program's does.
LAUNCHER = "import os, sys, time; os.execv(sys.argv[1], [*sys.argv[1:], str(time.monotonic())])"


def _lines_of(program: list[str]) -> list[Figures]:
    server = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1920x1080x24"]
    environment = os.environ | {"QT_QPA_PLATFORM": "xcb"}
    done = subprocess.run(server + program, capture_output=True, text=True, env=environment, check=True)
    return [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]


def soak_window(rounds: int) -> list[Figures]:
    return _lines_of([str(ROOT / "build/bin/window-soak"), str(rounds)])


def time_crowded_window(project: object) -> Figures:
    return _lines_of([str(ROOT / "build/bin/window-crowded"), str(project)])[-1]


def time_window(*paths: object) -> Figures:
    """At work on a model and a scene, or opening a project."""
    program = ["python3", "-c", LAUNCHER, str(ROOT / "build/bin/window-benchmark"), *map(str, paths)]
    return _lines_of(program)[-1]
