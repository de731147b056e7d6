"""Runs the real program, as a script would."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import tempfile
import time
import unittest
from contextlib import closing
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image

PROGRAM = os.environ["BLINDSPOT_PROGRAM"]
MODELS = Path(os.environ["BLINDSPOT_TEST_MODELS"])
DEMO = Path(__file__).resolve().parents[2] / "resources" / "demo"
CAMERAS = ("CAM_FRONT", "CAM_FRONT_RIGHT", "CAM_FRONT_LEFT", "CAM_BACK", "CAM_BACK_LEFT", "CAM_BACK_RIGHT")


def read_views(folder, extension="png"):
    """As whole numbers, [views, 3, height, width]."""
    views = [np.asarray(Image.open(Path(folder) / f"{camera}.{extension}")) for camera in CAMERAS]
    return np.stack(views).transpose(0, 3, 1, 2).astype(np.int64)


class CommandTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.project = self.folder / "runs.blindspot"
        cache = mock.patch.dict(os.environ, XDG_CACHE_HOME=str(self.folder / "cache"))
        cache.start()
        self.addCleanup(cache.stop)

    def scene(self, height=27, width=38):
        folder = self.folder / "scène 1"
        folder.mkdir(exist_ok=True)
        rng = np.random.default_rng(0)
        for camera in CAMERAS:
            Image.fromarray(rng.integers(0, 256, (height, width, 3), np.uint8)).save(folder / f"{camera}.png")
        return folder

    def inputs(self, model="classifier.pt2", **size):
        return "--model", MODELS / model, "--scene", self.scene(**size)

    def call(self, *words, **options):
        return subprocess.run([PROGRAM, *map(str, words)], capture_output=True, text=True, timeout=600, **options)

    def succeed(self, *words, **options):
        done = self.call(*words, "--json", **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def attack(self, *words):
        """The result's JSON and its perturbation. The images go to self.folder / "images"."""
        result = self.succeed("attack", *words, "--out", self.project)
        self.succeed("export", self.project, "--images", self.folder / "images")
        return result, np.load(self.folder / "images" / "delta.npy")

    def read_json(self, path):
        return json.loads(path.read_text())

    def sql(self, query, *values):
        with closing(sqlite3.connect(self.project, timeout=60)) as database, database:
            return database.execute(query, values).fetchall()

    def delta(self, *words, project=None):
        """The bytes of the exported perturbation."""
        self.succeed("export", project or self.project, "--images", self.folder / "images", *words)
        return (self.folder / "images" / "delta.npy").read_bytes()

    def refusal(self, status, *words, **options):
        done = self.call(*words, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr

    def smallest_mebibytes(self, *words):
        return int(re.search(r"--budget (\d+)MiB", self.refusal(3, *words, "--budget", "1MiB"))[1])

    def launch(self, *words):
        """In a process group of its own, as a shell's job is."""
        process = subprocess.Popen(
            [PROGRAM, *map(str, words)],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def stored_steps(self):
        """The index, loss and seconds of each step that has been committed."""
        if not self.project.exists() or not self.sql("SELECT 1 FROM sqlite_master"):
            return []
        return self.sql(
            "SELECT json_extract(json, '$.index'), json_extract(json, '$.prediction.loss'),"
            " json_extract(json, '$.seconds') FROM events WHERE json_extract(json, '$.event') = 'step' ORDER BY id"
        )

    def wait_until(self, condition, process):
        asked = time.process_time()
        while not condition() and process.poll() is None:
            time.sleep(0.002 + 5 * (time.process_time() - asked))  # Or the asking would take a core.
            asked = time.process_time()

    def interrupt(self, steps, *words, stop=signal.SIGKILL):
        """An attack that is stopped once the project has that many steps. On a busy machine it may end first."""
        before = self.project.read_bytes() if self.project.exists() else None
        for _ in range(5):
            process = self.launch("attack", *words, "--out", self.project)
            self.wait_until(lambda: len(self.stored_steps()) >= steps, process)
            if process.returncode is None:
                os.killpg(process.pid, stop)
                if process.wait() != 0:
                    return
            self.assertEqual(process.returncode, 0, process.stderr.read())
            self.project.unlink()
            if before is not None:
                self.project.write_bytes(before)
        self.fail("Each attack ended before it could be stopped.")

    def gradient(self, *words, **options):
        result = self.succeed("gradient", *words, "--out", self.folder / "gradient", **options)
        return result, np.load(self.folder / "gradient")
