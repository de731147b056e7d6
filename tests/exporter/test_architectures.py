"""Other people's models go through the exporter and the program unchanged, in both formats."""

import numpy as np
import torch
from PIL import Image

from blindspot_export import export
from blindspot_export.outputs import pick
from tests.cli.own_models import OwnModelTest
from tests.exporter.architectures import ARCHITECTURES, IMAGENET
from tests.exporter.support import FORMATS

CAMERAS = ["left", "right"]
MEAN, STD = (torch.tensor(IMAGENET[key], dtype=torch.double).view(3, 1, 1) for key in ("mean", "std"))


class Architectures(OwnModelTest):
    def views(self, size):
        folder = self.folder / "views"
        folder.mkdir(exist_ok=True)
        pixels = np.random.default_rng(0).integers(0, 256, (2, *size, 3), np.uint8)
        for camera, view in zip(CAMERAS, pixels, strict=True):
            Image.fromarray(view).save(folder / f"{camera}.png")
        return folder, torch.from_numpy(pixels).permute(0, 3, 1, 2).double() / 255

    def test_each_has_pytorchs_gradient(self):
        """In float64. In float32 one flipped ReLU puts PyTorch's own gradient of so small a ResNet off by 1.5%."""
        for name, architecture in ARCHITECTURES.items():
            model, card = architecture.build().double(), {**architecture.card, "cameras": CAMERAS}
            scene, pixels = self.views(architecture.size)

            def logits_of(x, model=model, card=card):
                logits = pick(card, model((x - MEAN) / STD))
                return logits.transpose(1, 2) if card["output"].get("kind") == "boxes" else logits

            for format in FORMATS:
                with self.subTest(name, format=format):
                    report = export(model, architecture.example().double(), self.folder / "model", card, format=format)
                    self.assertLess(report.output_error, 1e-5)
                    self.assertLess(report.gradient_error, 1e-4)
                    self.assert_gradient(report.path, logits_of, scene=scene, pixels=pixels.clone(), tolerance=1e-5)

    def test_in_float32_each_passes_the_check(self):
        for name, architecture in ARCHITECTURES.items():
            with self.subTest(name):
                card = {**architecture.card, "cameras": CAMERAS}
                path = self.folder / "model"
                export(architecture.build(), architecture.example(), path, card, format="torchscript", check="none")
                result = self.succeed("check", "--model", path, "--scene", self.views(architecture.size)[0])
                self.assertEqual(result["warnings"], [])
