"""Other people's models go through the exporter and the program unchanged, in both formats."""

from unittest import mock

import numpy as np
import torch
import torchvision
from PIL import Image

from blindspot_export import ExportError, export
from blindspot_export.outputs import heads_of, pick
from tests.cli.own_models import OwnModelTest
from tests.exporter.architectures import ARCHITECTURES, IMAGENET
from tests.exporter.support import FORMATS
from tests.models.problems import Lambda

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
                logits = pick(heads_of(card)[0], model((x - MEAN) / STD))
                return logits.transpose(1, 2) if card["output"].get("kind") == "boxes" else logits

            for format in FORMATS:
                with self.subTest(name, format=format):
                    report = export(model, architecture.example().double(), self.folder / "model", card, format=format)
                    self.assertLess(report.output_error, 1e-5)
                    self.assertLess(report.gradient_error, 1e-4)
                    inputs = {"scene": scene, "pixels": pixels.clone()}
                    self.assert_gradient(report.path, logits_of, "--loss", "ce", **inputs, tolerance=1e-5)

    def test_in_float32_each_passes_the_check(self):
        for name, architecture in ARCHITECTURES.items():
            with self.subTest(name):
                card = {**architecture.card, "cameras": CAMERAS}
                path = self.folder / "model"
                export(architecture.build(), architecture.example(), path, card, format="torchscript", check="none")
                result = self.succeed("check", "--model", path, "--scene", self.views(architecture.size)[0])
                self.assertEqual(result["warnings"], [])

    def test_the_operators_that_the_program_refuses_are_refused(self):
        def pooled(images):
            return torchvision.ops.roi_pool(images, torch.tensor([[0.0, 1, 1, 5, 5], [1, 1, 1, 5, 5]]), 2)

        def in_a_region(images):
            with torch.no_grad():
                scale = pooled(images).mean()
            return images * scale

        path, images, card = self.folder / "model", torch.rand(2, 3, 8, 8), {"cameras": CAMERAS}
        for function, format in ((pooled, "pt2"), (in_a_region, "pt2"), (pooled, "torchscript")):
            with self.subTest(function.__name__, format=format):
                with self.assertRaisesRegex(ExportError, "calls torchvision::roi_pool, which Blindspot cannot run"):
                    export(Lambda(function), images, path, card, format=format, check="none")
                with mock.patch("blindspot_export.exporting.require_known_operators"):
                    export(Lambda(function), images, path, card, format=format, check="none")
                said = self.refusal(2, "plan", "--model", path, "--scene", self.views((8, 8))[0])
                self.assertIn("calls torchvision::roi_pool", said)
