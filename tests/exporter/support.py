"""What the exporter's tests share."""

import contextlib
import io
import json
import tempfile
import unittest
import warnings
import zipfile
from pathlib import Path

import torch

FORMATS = ("pt2", "torchscript")


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *arguments):
        return self.function(*arguments)


def scripted(model):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return torch.jit.script(model)


def reversing(x):
    x = x * 2
    if x.requires_grad:
        x.register_hook(torch.neg)
    return x


def record(path, ending):
    with zipfile.ZipFile(path) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith(ending))
        return archive.read(name)


def card_in(path):
    return json.loads(record(path, "/extra/blindspot.json"))


def calls_in(path):
    """The operators of a .pt2, in order, such as "conv2d"."""
    nodes = json.loads(record(path, "/models/model.json"))["graph_module"]["graph"]["nodes"]
    return [node["target"].split(".")[3] for node in nodes if node["target"].startswith("torch.ops.aten.")]


def load(report):
    with warnings.catch_warnings(), report.path.open("rb") as file:
        warnings.simplefilter("ignore")
        return torch.export.load(file).module() if report.format == "pt2" else torch.jit.load(file)


def run_command(main, *words):
    """The exit status, and all that was printed."""
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
    return status, printed.getvalue()


class ExporterTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.path = self.folder / "modèle 1"
        torch.manual_seed(0)

    def assert_same_function(self, actual, expected, inputs):
        """In float64: the results, and the gradients of a random sum of them for all `inputs`."""
        torch.testing.assert_close(actual, expected, rtol=1e-10, atol=1e-10)
        weights = torch.randn_like(expected)
        gradients = [torch.autograd.grad(result, inputs, weights, retain_graph=True) for result in (actual, expected)]
        torch.testing.assert_close(*gradients, rtol=1e-9, atol=1e-9)
        self.assertTrue(all(gradient.any() for gradient in gradients[1]))
