"""A small model for each kind of head, with its card and its loss in plain PyTorch."""

import json

import numpy as np
import torch
from PIL import Image
from torch.nn import functional

from tests.cli.own_models import Net, OwnModelTest, plain_loss
from tests.cli.support import CAMERAS
from tests.scene import synthetic_nuscenes as synthetic

SIGMOID = {"activation": "sigmoid"}
DEPTH = {"kind": "depth"}
TRAJECTORY = {"kind": "trajectory", "frame": "ego"}


def fused(net, x):
    """[1, 5, 25, 36] about 0, so that masks are partly on."""
    maps = net.conv(x - 0.5).mean(0, keepdim=True)
    return 20 * (maps - net.conv.bias[:, None, None])


def depths(net, x):
    return (2 + net.conv(x - 0.5)[:, :1]).exp()


def waypoints(net, x):
    ahead = torch.stack([torch.arange(1.0, 7.0) * 2, torch.zeros(6)], 1)
    return ahead + 3 * fused(net, x)[:, :2, 0, :6].transpose(1, 2)


def binary_loss(logits):
    return functional.binary_cross_entropy_with_logits(logits, (logits > 0).float())


def three_heads(net, x):
    return {"classes": net.conv(x), "map": fused(net, x)[:, :2], "depth": depths(net, x)}


THREE_HEADS = {"heads": [{"name": "classes"}, {"name": "map", **SIGMOID}, {"name": "depth", **DEPTH, "weight": 0}]}


def weighted_loss(outputs, of_classes=1, of_map=1):
    return of_classes * plain_loss(outputs["classes"]) + of_map * binary_loss(outputs["map"])


class HeadTest(OwnModelTest):
    def model(self, function, card=None, size=(27, 38)):
        """The model, and the words that name its file."""
        model = Net(function)
        return model, ("--model", self.export(model, torch.rand(6, 3, *size), card=card))

    def recard(self, words, card):
        words[1].with_suffix(".json").write_text(json.dumps(card))

    def frames(self, count):
        for frame in range(count):
            (folder := self.folder / "frames" / str(frame)).mkdir(parents=True, exist_ok=True)
            rng = np.random.default_rng(frame)
            for camera in CAMERAS:
                Image.fromarray(rng.integers(0, 256, (27, 38, 3), np.uint8)).save(folder / f"{camera}.png")
        return self.folder / "frames"

    def drive(self):
        """A synthetic data root whose first frame has noise for images, and those as a tensor."""
        root = synthetic.write_root(self.folder / "root")
        pixels = np.random.default_rng(0).integers(0, 256, (6, synthetic.HEIGHT, synthetic.WIDTH, 3), np.uint8)
        for camera, image in zip(CAMERAS, pixels, strict=True):
            Image.fromarray(image).save(sorted((root / "samples" / camera).iterdir())[0])
        return root, torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255

    def clean(self, *words):
        return self.succeed("attack", *words, "--steps", 1, "--eps", 0, "--out", self.project)

    def assert_like_pytorch(self, words, loss_of, pixels):
        """On the CPU and on the stand-in GPU."""
        pixels = pixels.clone().requires_grad_()
        loss = loss_of(pixels)
        (expected,) = torch.autograd.grad(loss, pixels)
        for device in ("cuda:0", "cpu"):
            result, gradient = self.gradient(*words, "--device", device)
            self.assertAlmostEqual(result["clean_loss"], loss.item(), delta=1e-5 * abs(loss.item()) + 1e-9)
            self.assertLess(np.linalg.norm(gradient - expected.numpy()), 1e-4 * expected.norm().item())
        return result

    def assert_refused_unwritten(self, words, *causes):
        self.project.unlink(missing_ok=True)
        message = self.refusal(2, "attack", *words, "--out", self.project)
        for cause in causes:
            self.assertIn(cause, message)
        self.assertFalse(self.project.exists())
        return message
