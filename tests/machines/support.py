"""What the tests of several devices and machines share."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
from PIL import Image

from tests.cli.support import CAMERAS, MODELS, PROGRAM, CommandTest

FRAMES = 7
# In seconds. It only ends a test that hangs, so it leaves room for the busiest machine.
PATIENCE = 1200
# What differs between two runs that computed the same.
CIRCUMSTANCES = (
    "step_seconds",
    "device",
    "peak_bytes",
    "planned_peak_bytes",
    "budget_bytes",
    "run",
    "host",
    "context_bytes",
)


def figures(result, *more):
    return {key: value for key, value in result.items() if key not in CIRCUMSTANCES + more}


def codes(result):
    return [warning["code"] for warning in result["warnings"]]


def environment(**more):
    return {**os.environ, **{name: str(value) for name, value in more.items()}}


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


class MachineTest(CommandTest):
    def drive(self, broken=()):
        """A scene of several frames, of which the `broken` ones cannot be read."""
        folder = self.folder / "a drive"
        rng = np.random.default_rng(1)
        for frame in range(FRAMES):
            (folder / f"frame-{frame}").mkdir(parents=True, exist_ok=True)
            for camera in CAMERAS:
                path = folder / f"frame-{frame}" / f"{camera}.png"
                Image.fromarray(rng.integers(0, 256, (27, 38, 3), np.uint8)).save(path)
            if frame in broken:
                path.write_bytes(b"no image")
        return folder

    def sweep_words(self, steps=3, broken=()):
        return (
            "sweep",
            "--model",
            MODELS / "classifier.pt2",
            "--scene",
            self.drive(broken),
            "--eps",
            "2/255,8/255",
            "--steps",
            steps,
        )

    def alone(self, *words):
        """The result of one process on the CPU."""
        return self.succeed(*words, "--out", self.folder / "alone.blindspot")

    def begin(self, steps, *words, **options):
        """A command that has stored that many steps, and is still going."""
        command = [PROGRAM, *map(str, words), "--out", self.project, "--json"]
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True, **options
        )
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        self.wait_until(lambda: len(self.stored_steps()) >= steps, process)
        self.assertIsNone(process.poll(), "it ended too soon")
        return process

    def result_of(self, process, status=0):
        output, errors = process.communicate(timeout=PATIENCE)
        self.assertEqual(process.returncode, status, errors)
        return json.loads(output)

    def ctrl_c(self, process):
        os.killpg(process.pid, signal.SIGINT)
        return self.result_of(process, 130)

    def assert_soon(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)
