"""Runs an installed Blindspot with the checkout out of sight."""

import json
import shutil
import subprocess
from pathlib import Path

from tests.cli.support import PROGRAM, CommandTest
from tools.setup.shell import CACHE

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(PROGRAM).parents[1]
# In a mount namespace of its own, empty folders lie over the checkout and the set-up's cache.
COVER = 'mount -t tmpfs none "$0" && { [ ! -d "$1" ] || mount -t tmpfs none "$1"; } && shift && exec "$@"'
HIDING = "unshare", "--map-root-user", "--mount", "sh", "-c", COVER, ROOT, CACHE


def run(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class InstalledTest(CommandTest):
    def setUp(self):
        super().setUp()
        (self.folder / "tools").mkdir()
        for tool in ("unshare", "sh", "mount"):  # And no Python, whose PyTorch would be found.
            (self.folder / "tools" / tool).symlink_to(shutil.which(tool))
        self.environment = {"HOME": str(self.folder), "PATH": str(self.folder / "tools"), "LANG": "C.UTF-8"}

    def call(self, prefix, *words, **more):
        can_hide = subprocess.run([*HIDING, "true"], capture_output=True).returncode == 0
        command = [*(HIDING if can_hide else ()), prefix / "bin/blindspot", *words, "--json"]
        done = subprocess.run(command, capture_output=True, text=True, cwd=self.folder, env=self.environment | more)
        self.assertTrue(done.stdout, done.stderr)
        return json.loads(done.stdout)

    def attack_and_report(self, prefix):
        result = self.call(prefix, "attack", "--steps", "2", "--views", "CAM_FRONT", "--out", "a.blindspot")
        self.assertGreater(result.get("final_loss", 0), result.get("clean_loss", 0), result)
        self.assertEqual(self.call(prefix, "export", "a.blindspot", "--report", "a.pdf")["outcome"], "finished")
        self.assertIn("Synthetic", run("pdftotext", self.folder / "a.pdf", "-"))
