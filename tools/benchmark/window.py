"""Runs window.cpp under Xvfb."""

import json
import os
import subprocess

from tools.benchmark.processes import ROOT, Figures

# The clock is read inside xvfb-run, so that the X server's start does not count and the program's does.
LAUNCHER = "import os, sys, time; os.execv(sys.argv[1], [*sys.argv[1:], str(time.monotonic())])"


def time_window(*paths: object) -> Figures:
    """At work on a model and a scene, or opening a project."""
    server = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1920x1080x24"]
    program = ["python3", "-c", LAUNCHER, str(ROOT / "build/bin/window-benchmark"), *map(str, paths)]
    environment = os.environ | {"QT_QPA_PLATFORM": "xcb"}
    done = subprocess.run(server + program, capture_output=True, text=True, env=environment, check=True)
    figures: Figures = json.loads(done.stdout.splitlines()[-1])
    return figures
