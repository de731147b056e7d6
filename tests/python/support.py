"""What the tests of live models share."""

import os
import shutil
import sys
from pathlib import Path
from unittest import mock

import torch

from tests.cli.support import PROGRAM, CommandTest, read_views
from tests.python import live_models

SOURCE = Path(live_models.__file__)


def seeded(make):
    """With the weights that the program's own start gives it."""
    torch.manual_seed(0)
    return make()


def pixels_of(scene):
    return torch.from_numpy(read_views(scene)).float() / 255


def eager_gradient(model, images, loss=None):
    leaf = images.clone().requires_grad_()
    logits = model.eval()(leaf)
    (torch.nn.functional.cross_entropy(logits, logits.argmax(1)) if loss is None else loss(logits)).backward()
    return leaf.grad.reshape(-1, *images.shape[-3:]).numpy()


class LiveTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.file = self.folder / "my modèls.py"
        shutil.copy(SOURCE, self.file)
        path = mock.patch.dict(os.environ, PATH=str(Path(PROGRAM).parent) + os.pathsep + os.environ["PATH"])
        path.start()
        self.addCleanup(path.stop)

    def live(self, function):
        return "--model", f"{self.file}:{function}", "--python", sys.executable

    def assert_close(self, actual, expected, tolerance=1e-4):
        difference = torch.as_tensor(actual - expected).double().norm() / torch.as_tensor(expected).double().norm()
        self.assertLess(float(difference), tolerance)
