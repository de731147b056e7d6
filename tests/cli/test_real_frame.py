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

    def test_detr_finds_cars_and_loses_most_of_them(self):
        model, figures = self.folder / "detr.pt2", self.folder / "figures.json"
        command = sys.executable, "-m", "blindspot_export.detr", "--check", "none", "--size", "270", "480"
        subprocess.run([*command, "--out", model], check=True)
        words = "--model", model, "--scene", SCENE.with_name("nuscenes-0061"), "--vanish", "car", "--steps", 5
        self.succeed("attack", *words, "--out", self.project)
        self.succeed("export", self.project, "--figures", figures)
        run = self.read_json(figures)["runs"][0]
        before, after = (run[stage]["class_cells"][run["spec"]["loss"]["vanish"]] for stage in ("clean", "rounded"))
        self.assertGreater(before, max(5, 2 * after))
