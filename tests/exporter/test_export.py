"""The one call: what it writes, what its check catches, and what it leaves alone."""

import copy
import warnings
from dataclasses import dataclass
from unittest import mock

import torch
from torch import nn

from blindspot_export import CheckError, ExportError, export
from tests.exporter.support import FORMATS, ExporterTest, card_in, load

SHAPE = (2, 3, 8, 12)


def network():
    return nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Dropout(), nn.ReLU(), nn.Conv2d(4, 5, 1))


def scripted(model):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return torch.jit.script(model)


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *arguments):
        return self.function(*arguments)


class Stateful(nn.Module):
    def __init__(self):
        super().__init__()
        self.network = network()
        self.register_buffer("calls", torch.zeros(()))
        self.register_buffer("age", torch.zeros(()))

    def forward(self, images):
        self.calls.add_(1)
        self.age = self.age + 1
        return self.network(images.mul_(2)) * self.calls * self.age


class Branching(nn.Module):
    def forward(self, images):
        return images * 2 if images.sum() > 0 else images * 3


class StraightThrough(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x.round()

    @staticmethod
    def backward(context, gradient):
        return gradient


@dataclass
class Prediction:
    loss: None
    logits: torch.Tensor
    extra: list


class Writing(ExporterTest):
    def test_the_file_holds_the_card_and_computes_what_the_model_does_in_eval_mode(self):
        card = {"name": "Straße", "input": {"scale": 255}, "output": {"classes": list("abcde")}}
        model, other = network(), torch.rand(SHAPE)
        for format in FORMATS:
            with self.subTest(format):
                report = export(model, torch.rand(SHAPE), self.path, card, format=format)
                self.assertEqual((report.format, report.output_error, report.gradient_error), (format, 0, 0))
                self.assertEqual(card_in(self.path), card)
                self.assertEqual(list(self.folder.iterdir()), [self.path])
                torch.testing.assert_close(load(report)(other), copy.deepcopy(model).eval()(other))

    def test_the_format_follows_the_model_and_pytorch(self):
        self.assertEqual(export(network(), torch.rand(SHAPE), self.path).format, "pt2")
        self.assertEqual(export(scripted(network()), torch.rand(SHAPE), self.path).format, "torchscript")
        with mock.patch("torch.__version__", "2.8.0+cu126"):
            self.assertEqual(export(network(), torch.rand(SHAPE), self.path).format, "torchscript")
            with self.assertRaisesRegex(ExportError, "2.9 or newer, and this is 2.8.0"):
                export(network(), torch.rand(SHAPE), self.path, format="pt2")

    def test_the_example_is_not_stored(self):
        for format in FORMATS:
            export(network(), torch.rand(2, 3, 400, 400), self.path, format=format, check="none")
            self.assertLess(self.path.stat().st_size, 50_000)

    def test_the_number_of_points_is_free(self):
        model = Function(lambda points, matrices, images: (points @ matrices[0, :3] * images.mean()).T[None])
        card = {"arguments": ["points", "lidar2img", "images"], "output": {"kind": "points", "classes": list("abcd")}}
        others = torch.rand(31, 3), torch.rand(2, 4, 4), torch.rand(SHAPE)
        for format in FORMATS:
            report = export(model, (torch.rand(9, 3), *others[1:]), self.path, card, format=format)
            torch.testing.assert_close(load(report)(*others), model(*others))

    def test_nested_outputs_are_flattened_and_keep_their_names(self):
        model = Function(lambda x: Prediction(None, x + 1, [{"depth": x + 2}, "text"]))
        images = torch.rand(SHAPE)
        for format in FORMATS:
            report = export(model, images, self.path, {"output": {"logits": "extra.0.depth"}}, format=format)
            torch.testing.assert_close(load(report)(images), {"logits": images + 1, "extra.0.depth": images + 2})

    def test_a_loss_channels_last_images_and_half_precision(self):
        card = {"input": {"layout": "channels-last", "mean": [1, 2, 3]}, "output": {"kind": "loss"}}
        model = nn.Sequential(nn.Linear(3, 2), Function(lambda x: x.square().mean())).half()
        for format in FORMATS:
            self.assertEqual(
                export(model, torch.rand(2, 8, 12, 3).half(), self.path, card, format=format).gradient_error, 0
            )

    def test_the_model_and_the_example_are_left_as_they_were(self):
        for format, prepare in (("pt2", copy.copy), ("torchscript", copy.copy), ("torchscript", scripted)):
            with self.subTest(format=format, prepare=prepare.__name__):
                original = Stateful()
                original.network[0].bias.requires_grad_(False)
                original.network[3].eval()
                model, images = prepare(original), torch.rand(SHAPE)

                def state(model=model, images=images):
                    flags = [p.requires_grad for p in model.parameters()] + [m.training for m in model.modules()]
                    return copy.deepcopy((flags, model.state_dict(), images, torch.get_rng_state()))

                before = state()
                self.assertEqual(export(model, images, self.path, format=format).gradient_error, 0)
                torch.testing.assert_close(state(), before, rtol=0, atol=0)
                self.assertTrue(all(parameter.grad is None for parameter in model.parameters()))
                self.assertFalse(model._forward_hooks)

    def test_bad_input_names_the_mend(self):
        images = torch.rand(SHAPE)
        cases = [
            ((network().state_dict(), images, self.path), {}, "load_state_dict"),
            ((network(), (images, [{"lidar2img": 1}]), self.path), {}, "argument 1 is a list.*wrapper"),
            ((network(), images.byte(), self.path), {}, "floating-point images"),
            ((network(), images, self.folder), {}, "is a folder"),
            ((network(), images, self.folder / "absent" / "m.pt2"), {}, "cannot write.*No such file"),
            ((network(), images, self.path), {"format": "onnx"}, "choose from auto, pt2, torchscript"),
            ((network(), images, self.path), {"check": True}, "choose from gradient, outputs, none"),
            ((Function(lambda x: "text"), images, self.path), {}, "no tensor in it"),
            ((Branching(), images, self.path), {}, "try the format 'torchscript'"),
            ((Function(StraightThrough.apply), images, self.path), {"format": "torchscript"}, "blindspot_export.ops"),
        ]
        for arguments, options, message in cases:
            with self.subTest(message), self.assertRaisesRegex(ExportError, message):
                export(*arguments, **options)
        self.assertEqual(list(self.folder.iterdir()), [])


class Checking(ExporterTest):
    def test_a_traced_branch_is_caught_and_the_earlier_file_survives(self):
        self.path.write_text("earlier")
        with self.assertRaisesRegex(CheckError, "output 0 differs.*torch.jit.script"):
            export(Branching(), -torch.rand(SHAPE), self.path, format="torchscript")
        self.assertEqual([path.read_text() for path in self.folder.iterdir()], ["earlier"])
        self.assertEqual(export(scripted(Branching()), -torch.rand(SHAPE), self.path).gradient_error, 0)

    def test_baked_in_calibration_and_point_counts_are_caught(self):
        cases = [
            ("lidar2img", (2, 4, 4), lambda x, matrices: x * matrices.tolist()[0][0][0], "output 0 differs"),
            ("points", (9, 3), lambda x, points: points.view(1, 3, len(points)) * x.sum(), "fails on another frame"),
        ]
        for name, shape, function, message in cases:
            with self.subTest(name), self.assertRaisesRegex(CheckError, message):
                arguments = torch.rand(SHAPE), torch.rand(shape)
                export(Function(function), arguments, self.path, {"arguments": ["images", name]}, format="torchscript")

    def test_a_lost_backward_is_caught_unless_the_check_is_shrunk(self):
        model, images = Function(lambda x: x + StraightThrough.apply(x)), torch.rand(SHAPE)
        with self.assertRaisesRegex(CheckError, "gradient differs.*custom backward"):
            export(model, images, self.path)
        report = export(model, images, self.path, check="outputs")
        self.assertEqual((report.output_error, report.gradient_error), (0, None))
        self.assertIn("outputs not checked", str(export(model, images, self.path, check="none")))

    def test_a_useless_gradient_is_warned_of(self):
        for function, message in ((torch.detach, "is zero"), (lambda x: (x * 0).sqrt(), "is not finite")):
            with self.subTest(message), self.assertWarnsRegex(UserWarning, message):
                export(Function(function), torch.rand(SHAPE), self.path)

    def test_noise_and_infinite_logits_are_no_mismatch(self):
        model = Function(lambda x: (x * torch.rand_like(x)).masked_fill(x > 0.9, -torch.inf))
        self.assertEqual(export(model, torch.rand(SHAPE), self.path).output_error, 0)
