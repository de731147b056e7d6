"""Operators whose ATen kernels are wrong for some channels-last tensors, on each way that a model can be run."""

import numpy as np
import torch
from torch import nn

from tests.cli.own_models import OwnModelTest, plain_loss
from tests.cli.support import read_views
from tests.models.problems import Lambda


def around(layer):
    return nn.Sequential(nn.Conv2d(3, 8, 3), layer, nn.Conv2d(8, 4, 3))


class ChannelsLastAndBranching(nn.Module):
    """Runs plainly. Eager PyTorch's own gradient is wrong for it, and right for in_order()."""

    def __init__(self):
        super().__init__()
        self.first, self.last = nn.Conv2d(3, 8, 3), nn.Conv2d(8, 4, 3)
        self.instance, self.batch = nn.InstanceNorm2d(8), nn.BatchNorm2d(8, track_running_stats=False)
        self.pool = nn.AvgPool2d(3, 1, 1)

    def forward(self, images):
        if images.mean() > 2:
            return images
        x = self.first(images[:1].contiguous(memory_format=torch.channels_last))
        flat = self.batch(x).permute(0, 2, 3, 1).view(1, -1)  # Fails unless batch norm keeps the layout.
        return self.last(self.pool(x) + self.instance(x)) + flat[0, 0] + images.sum() / 100

    def in_order(self, images):
        x = self.first(images[:1].contiguous())
        return self.last(self.pool(x) + self.instance(x)) + self.batch(x)[0, 0, 0, 0] + images.sum() / 100


class LayoutTest(OwnModelTest):
    def test_instance_norm_is_right_and_check_finds_it_sound(self):
        model = around(nn.InstanceNorm2d(8))
        self.assert_gradient(path := self.trace(model), model)
        self.assertEqual(self.succeed("check", "--model", path, "--scene", self.scene())["warnings"], [])

    def test_a_model_that_runs_plainly(self):
        model = ChannelsLastAndBranching()
        path = self.script(model, {"input": {"batch_axis": False}, "output": {"class_axis": 1}})
        self.assert_gradient(path, model.in_order, warned=["runs-plainly"])

    def test_a_hessian_vector_product(self):
        model, scene = around(Lambda(lambda x: x + nn.functional.instance_norm(x))), self.scene()
        pixels = (torch.from_numpy(read_views(scene)).contiguous() / 255).requires_grad_()
        vector = torch.randn(pixels.shape)
        np.save(self.folder / "v.npy", vector.numpy())
        (gradient,) = torch.autograd.grad(plain_loss(model(pixels)), pixels, create_graph=True)
        (product,) = torch.autograd.grad(gradient, pixels, vector)
        words = "--model", self.trace(model), "--scene", scene, "--hvp", self.folder / "v.npy"
        self.succeed("mean-gradient", *words, "--out", self.folder / "mean.npz")
        found = np.load(self.folder / "mean.npz")
        for name, expected in (("pixels", gradient.detach()), ("hvp.pixels", product)):
            self.assertLess(np.linalg.norm(found[name] - expected.numpy()), 1e-4 * expected.norm().item(), name)
