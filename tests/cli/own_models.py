"""Compares the program's gradient with PyTorch's, for models that a test saves as a user would."""

import json
import warnings

import numpy as np
import torch
from torch import nn

from tests.cli.support import CommandTest, read_views

CLASSES_SECOND = {"output": {"class_axis": 1}}
IMAGES = (6, 3, 27, 38)


class Net(nn.Module):
    """A convolution, and whatever `function(self, *inputs)` makes of it."""

    def __init__(self, function):
        super().__init__()
        self.conv, self.function = nn.Conv2d(3, 5, 3), function
        self.register_buffer("count", torch.ones(1))

    def forward(self, *inputs):
        return self.function(self, *inputs)


def plain_loss(logits):
    return nn.functional.cross_entropy(logits, logits.argmax(1))


class OwnModelTest(CommandTest):
    def setUp(self):
        super().setUp()
        torch.manual_seed(0)
        warnings.simplefilter("ignore")

    def saved(self, name, card):
        path = self.folder / name
        path.with_suffix(".json").write_text(json.dumps(card or {}))
        return path

    def export(self, model, *inputs, card=None, **options):
        program = torch.export.export(model.eval(), inputs or (torch.rand(IMAGES),), **options)
        torch.export.save(program, path := self.saved("m.pt2", card))
        return path

    def trace(self, model, *inputs, card=None):
        traced = torch.jit.trace(model.eval(), inputs or (torch.rand(IMAGES),), strict=False, check_trace=False)
        traced.save(path := self.saved("traced.pt", card))
        return path

    def script(self, model, card=None):
        torch.jit.script(model.eval()).save(path := self.saved("scripted.pt", card))
        return path

    def both(self, model, *inputs, card=None):
        return self.export(model, *inputs, card=card), self.trace(model, *inputs, card=card)

    def assert_gradient(
        self, path, logits_of, *words, loss=plain_loss, warned=(), scene=None, pixels=None, tolerance=1e-4
    ):
        scene = scene or self.scene()
        pixels = (torch.from_numpy(read_views(scene)) / 255 if pixels is None else pixels).requires_grad_()
        expected_loss = loss(logits_of(pixels.clone()))
        (expected,) = torch.autograd.grad(expected_loss, pixels)
        for device in ("cuda:0", "cpu"):  # The stand-in refuses a tensor that was left on the host.
            result, gradient = self.gradient(
                "--model", path, "--scene", scene, "--device", device, "--against", "clean", *words
            )
            self.assertEqual([warning["code"] for warning in result["warnings"]], list(warned), result["warnings"])
            self.assertAlmostEqual(result["clean_loss"], expected_loss.item(), delta=1e-4 * abs(expected_loss.item()))
            self.assertLess(np.linalg.norm(gradient - expected.numpy()), tolerance * expected.norm().item(), path.name)
        return result

    def assert_refused(self, path, *causes, scene=None):
        message = self.refusal(2, "gradient", "--model", path, "--scene", scene or self.scene(), "--out", self.project)
        self.assertEqual(message.count("\n"), 1, message)
        for cause in (path.name, *causes):
            self.assertIn(cause, message)
