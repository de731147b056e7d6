"""The one call: what it writes, what its check catches, and what it leaves alone."""

import copy
import io
import traceback
import warnings
import weakref
from contextlib import redirect_stderr
from dataclasses import dataclass
from unittest import mock

import numpy as np
import torch
from torch import nn

from blindspot_export import CheckError, ExportError, export
from tests.exporter.support import FORMATS, ExporterTest, Function, card_in, load, reversing, scripted
from tests.python.live_models import Merging

SHAPE = (2, 3, 8, 12)


def network():
    return nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Dropout(), nn.ReLU(), nn.Conv2d(4, 5, 1))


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


class Caching(nn.Module):
    geometry = None

    def forward(self, images, matrices):
        if self.geometry is None:
            self.geometry = matrices.sum()
        return images * self.geometry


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

    def test_a_models_own_eval_is_called_and_undone(self):
        model, images = Merging(), torch.rand(SHAPE)
        before = model.weight.clone()
        for format in FORMATS:
            report = export(model, images, self.path, format=format)
            torch.testing.assert_close(load(report)(images), copy.deepcopy(model).eval()(images))
            self.assertTrue(model.training and model.temperature == 1 and torch.equal(model.weight, before))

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

    def test_attributes_may_hide_the_methods_of_a_module(self):
        # torch.export itself needs the other two.
        for format, names in (("pt2", ["modules"]), ("torchscript", ["modules", "parameters", "buffers"])):
            model = network()
            vars(model).update({name: list(model) for name in names})
            self.assertEqual(export(model, torch.rand(SHAPE), self.path, format=format).gradient_error, 0)

    def test_an_error_is_short_and_names_the_line(self):
        def wordy(x):
            raise ValueError("Too long. " * 50_000)

        def wordy_in_the_check(x):
            return x if torch.jit.is_tracing() else wordy(x)

        deep = nn.Sequential(*(nn.Conv2d(3, 3, 1) for _ in range(30)), Branching())
        many = Function(lambda x: {f"head {index}": x for index in range(2000)})
        for model, card, format, message in (
            (deep, {}, "pt2", r"data-dependent.*at \S*test_export.py:\d+\)"),
            (Function(wordy), {}, "torchscript", r"Too long.*test_export.py:\d+\).*torch.jit.script"),
            (Function(wordy_in_the_check), {}, "torchscript", "itself fails.*Too long"),
            (many, {"output": {"logits": "?"}}, "torchscript", "does not return; choose from head 0"),
        ):
            with self.subTest(message), redirect_stderr(io.StringIO()) as printed:
                try:
                    export(model, torch.rand(SHAPE), self.path, card, format=format)
                except ExportError:
                    traceback.print_exc(limit=0)
                self.assertRegex(printed.getvalue(), message)
                self.assertLess(len(printed.getvalue()), 2000)

    def test_bad_input_names_the_mend(self):
        images = torch.rand(SHAPE)
        cases = [
            ((network().state_dict(), images, self.path), {}, "load_state_dict"),
            ((network(), (images, [{"k": np.eye(3)}]), self.path), {}, "argument 1.0.k is a ndarray.*wrapper"),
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

    def test_a_baked_in_count_of_points_is_caught(self):
        model = Function(lambda x, points: points.view(1, 3, len(points)) * x.sum())
        arguments, card = (torch.rand(SHAPE), torch.rand(9, 3)), {"arguments": ["images", "points"]}
        with self.assertRaisesRegex(CheckError, "fails on another frame"):
            export(model, arguments, self.path, card, format="torchscript")

    def test_any_number_that_is_baked_in_from_an_argument_is_caught(self):
        """The examples are such as people write: every camera alike, identities, zeros and noise."""
        lens = torch.tensor([[9.0, 0, 6], [0, 9, 4], [0, 0, 1]]).repeat(2, 1, 1)
        poses = torch.eye(4).repeat(2, 1, 1)
        cases = [
            *(("intrinsics", lens, lambda k, at=at: float(k[at])) for at in ((0, 0, 0), (1, 1, 1), (0, 0, 2))),
            *((name, poses, lambda m: float(m[0, 1, 3])) for name in ("lidar2img", "ego2img", "lidar2cam", "cam2ego")),
            ("cam2lidar", poses, lambda m: torch.from_numpy(np.linalg.inv(m.numpy()))[0, 0, 1]),
            ("lidar2img", torch.rand(2, 4, 4), lambda m: m.numpy().mean().item()),
            ("lidar2img", torch.zeros(2, 4, 4), lambda m: m.tolist()[0][0][0]),
            ("lidar2ego", torch.eye(4), lambda m: float(m[2, 3])),
            ("points", torch.arange(27.0).view(9, 3), lambda points: float(points.max())),
            ("points", torch.zeros(9, 3), lambda points: float(points.mean())),
            ({"from": "points", "columns": 5}, torch.arange(45.0).view(9, 5), lambda points: int(points[-1, 4])),
            ({"constant": 2}, torch.tensor(3.0), float),
        ]
        for index, (entry, example, number) in enumerate(cases):
            model = Function(lambda x, other, number=number: x + number(other))
            arguments, card = (torch.rand(SHAPE), example), {"arguments": ["images", entry]}
            with self.subTest(index), self.assertRaisesRegex(CheckError, "output 0 differs.*NumPy"):
                export(model, arguments, self.path, card, format="torchscript")

    def test_so_is_one_from_the_pixels(self):
        for statistic in (torch.max, torch.mean, torch.std):
            model = Function(lambda x, statistic=statistic: x + float(statistic(x.detach())) / 100)
            with self.subTest(statistic.__name__), self.assertRaisesRegex(CheckError, "output 0 differs"):
                export(model, torch.rand(2, 3, 64, 64), self.path, format="torchscript")

    def test_the_other_frame_is_one_that_a_rig_could_give(self):
        def strict(x, pose, lens, points):
            if not torch.jit.is_tracing():
                torch.testing.assert_close(pose[:, :3, :3] @ pose[:, :3, :3].mT, torch.eye(3).repeat(2, 1, 1))
                self.assertEqual((pose[:, 3].tolist(), lens[:, 2].tolist()), ([[0, 0, 0, 1]] * 2, [[0, 0, 1]] * 2))
                self.assertTrue(points.min() >= 5 and points.max() <= 6)
            return x * pose.sum() * lens.sum() * points.mean()

        rig = torch.eye(4).repeat(2, 1, 1), torch.eye(3).repeat(2, 1, 1), 5 + torch.rand(9, 3)
        card = {"arguments": ["images", "cam2ego", "intrinsics", "points"]}
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "the file never reads")
            report = export(Function(strict), (torch.rand(SHAPE), *rig), self.path, card, format="torchscript")
        self.assertEqual(report.output_error, 0)

    def test_calibration_that_the_model_has_cached_is_warned_of(self):
        model, arguments = Caching(), (torch.rand(SHAPE), torch.rand(2, 4, 4))
        model(*arguments)
        for format in FORMATS:
            with self.subTest(format), self.assertWarnsRegex(UserWarning, r"never reads argument 1 \(lidar2img\)"):
                export(model, arguments, self.path, {"arguments": ["images", "lidar2img"]}, format=format)

    def test_a_lost_backward_or_hook_is_caught_by_either_check(self):
        hooked = network()
        hooked[3].register_full_backward_hook(lambda _module, gradients, _outputs: (gradients[0].clamp(min=0),))
        cases = [
            (Function(lambda x: x + StraightThrough.apply(x)), "pt2", "StraightThroughBackward"),
            (hooked, "pt2", "a backward hook on ReLU"),
            *((Function(reversing), format, "a hook on a tensor") for format in FORMATS),
        ]
        for model, format, name in cases:
            for check, message in (("gradient", "gradient differs"), ("outputs", f"goes through.*{name}")):
                with self.subTest(name, check=check), self.assertRaisesRegex(CheckError, message + ".*custom backward"):
                    export(model, torch.rand(SHAPE), self.path, format=format, check=check)
        self.assertIn("outputs not checked", str(export(hooked, torch.rand(SHAPE), self.path, check="none")))

    def test_the_check_of_outputs_keeps_no_activation(self):
        def forgetful(x):
            wave = x.sin()
            earlier, later = weakref.ref(wave.untyped_storage()), wave.sin()
            del wave
            if later.requires_grad:
                kept.append(earlier() is not None)
            return later

        for check, expected in (("gradient", True), ("outputs", False)):
            kept = []
            export(Function(forgetful), torch.rand(SHAPE), self.path, format="torchscript", check=check)
            self.assertEqual(kept, [expected])

    def test_a_useless_gradient_is_warned_of(self):
        for function, message in ((torch.detach, "is zero"), (lambda x: (x * 0).sqrt(), "is not finite")):
            with self.subTest(message), self.assertWarnsRegex(UserWarning, message):
                export(Function(function), torch.rand(SHAPE), self.path)

    def test_noise_and_infinite_logits_are_no_mismatch(self):
        model = Function(lambda x: (x * torch.rand_like(x)).masked_fill(x > 0.5, -torch.inf))
        self.assertEqual(export(model, torch.rand(SHAPE), self.path).output_error, 0)
