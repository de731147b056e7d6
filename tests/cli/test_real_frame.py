import os
import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np
import torch
from torch import nn

from tests.cli.own_models import plain_loss
from tests.cli.support import CommandTest, read_views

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

    def test_a_model_with_instance_norm_is_attacked_along_eager_pytorchs_gradient(self):
        torch.manual_seed(0)
        stem = nn.Conv2d(3, 8, 7, 4, 3), nn.InstanceNorm2d(8, affine=True), nn.SiLU()
        model = nn.Sequential(*stem, nn.Conv2d(8, 8, 3, 2, 1), nn.InstanceNorm2d(8), nn.Conv2d(8, 4, 3)).eval()
        torch.export.save(torch.export.export(model, (torch.zeros(6, 3, 900, 1600),)), path := self.folder / "m.pt2")
        pixels = (torch.from_numpy(read_views(SCENE, "jpg")).contiguous() / 255).requires_grad_()
        expected = torch.autograd.grad(plain_loss(model(pixels)), pixels)[0].numpy()

        words = "--model", path, "--scene", SCENE
        result, gradient = self.gradient(*words)
        error = np.linalg.norm(gradient - expected) / np.linalg.norm(expected)
        print(f"The gradient is {error:.2g} from eager PyTorch's.")
        self.assertEqual(result["warnings"], [])
        # Rounding can change a cell's predicted class, and so its label, which alone is worth 0.004.
        self.assertLess(error, 0.01)
        result, delta = self.attack(*words, "--attack", "fgsm")
        self.assertGreater(np.mean(np.sign(delta) == np.sign(expected), where=delta != 0), 0.999)
        self.assertGreater(result["changed_share"], 0.5)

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
