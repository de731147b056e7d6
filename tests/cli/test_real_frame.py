import os
import subprocess
import sys
import unittest
from pathlib import Path

from tests.cli.support import CommandTest

SCENE = Path(os.environ.get("BLINDSPOT_TEST_DATA", "")) / "folder-0003"


@unittest.skipUnless(SCENE.is_dir(), "BLINDSPOT_TEST_DATA does not name the real frames")
class RealFrameTest(CommandTest):
    def script(self, *words):
        return subprocess.run([sys.executable, Path(__file__).with_name("real_frame.py"), *words]).returncode

    def test_exported_images_fool_a_pretrained_model(self):
        model = self.folder / "resnet18.pt2"
        self.assertEqual(self.script("export", model), 0)
        result, delta = self.attack("--model", model, "--scene", SCENE, "--steps", 3)
        self.assertEqual((delta.shape, result["changed_share"]), ((6, 3, 900, 1600), 1))
        self.assertEqual(self.script("confirm", SCENE, self.folder / "images"), 0)
