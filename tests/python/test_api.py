"""The package's commands, on modules of this very process."""

import contextlib
import copy
import io
import os
import random
import shutil
import signal
import unittest
from functools import partial
from unittest import mock

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import blindspot
from tests.python import live_models as models
from tests.python.support import LiveTest, eager_gradient, pixels_of, seeded

QUIET = {"progress": False}


def batch(count, side=12):
    return torch.randint(256, (count, 3, side, side), generator=torch.Generator().manual_seed(count)) / 255


class Brightness(nn.Module):
    """Class 1 if an image is brighter than a half. It rounds first, which hides its gradient."""

    def forward(self, images):
        mean = ((images * 255).round() / 255).mean((1, 2, 3))
        return 20 * torch.stack([0.5 - mean, mean - 0.5], 1)


class Branching(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = models.classifier()

    def forward(self, images):
        return self.net(images) if images.max() > 0.01 else -self.net(images)


class ApiTest(LiveTest):
    @unittest.skipIf(torch.__version__.startswith("1.9."), "the exporter needs PyTorch 1.10")
    def test_a_module_is_exported_only_if_that_changes_nothing(self):
        scene = self.scene()
        for make, route, reason, images in (
            (models.classifier, "export", "its outputs are off by", pixels_of(scene)),
            (Branching, "live", "it (does not export|reads a tensor's values)", pixels_of(scene)),
            (models.Unexportable, "live", "it has a custom backward", pixels_of(scene)[None]),
        ):
            with self.subTest(make.__name__), contextlib.redirect_stderr(io.StringIO()) as said:
                model = seeded(make)
                untouched = copy.deepcopy(model)
                result = blindspot.gradient(model, scene=scene)
                self.assertEqual((result.route, result.gradient.dtype), (route, np.float32))
                self.assertRegex(said.getvalue(), f"The model is (exported|served live), since {reason}")
                self.assert_close(result.gradient, eager_gradient(untouched, images))
                self.assertTrue(
                    model.training and all(own.requires_grad and own.grad is None for own in model.parameters())
                )
        self.assertEqual((model.memory["frames"], float(model.count)), ([], 0))

    def test_an_attack_is_arrays_and_plain_data_and_its_project_can_be_read(self):
        model, images = seeded(models.Unexportable), pixels_of(self.scene())
        settings = {"eps": 8 / 255, "views": ["CAM_FRONT"], "steps": 3, "name": "--<b>x", "out": self.project}
        run = blindspot.attack(model, images, **settings, **QUIET)
        self.assertAlmostEqual(float(np.abs(run.delta[0]).max()), 8 / 255, 6)
        self.assertFalse(run.delta[1:].any())
        clean = copy.deepcopy(model).eval()(images[None]).argmax(1)
        logits = copy.deepcopy(model).eval()(images[None] + torch.from_numpy(run.delta))
        self.assertAlmostEqual(run.final_loss, nn.functional.cross_entropy(logits, clean).item(), 5)
        self.assertEqual(run.images["CAM_BACK"].tolist(), (images[3] * 255).round().permute(1, 2, 0).tolist())
        self.assertEqual(run._repr_html_().count("<img"), 3)

        project = blindspot.Project(self.project)
        self.assertEqual([own.losses for own in project], [run.losses])
        self.assertIn("--&lt;b&gt;x", project._repr_html_())
        self.assertTrue(blindspot.replay(self.project, model, **QUIET).runs[0]["bit_identical"])
        with self.assertRaisesRegex(blindspot.BlindspotError, "never runs code"):
            blindspot.replay(self.project)

    def test_a_loaders_labels_are_scored_in_order_and_a_hidden_gradient_is_beaten(self):
        levels = torch.tensor([110, 120, 126, 129, 134, 150, 100]).view(-1, 1, 1, 1).expand(-1, 3, 8, 8) / 255
        loader = DataLoader(TensorDataset(levels, torch.tensor([0, 0, 0, 1, 1, 1, 1])), batch_size=3)
        run = blindspot.evaluate(Brightness(), loader, eps=4 / 255, preset="quick", route="live", **QUIET)
        self.assertEqual((run.clean_accuracy, run.final_accuracy), (6 / 7, 4 / 7))
        self.assertEqual(run.attacks[0]["worst"]["accuracy"], 4 / 7, "the first attack follows a gradient")
        run = blindspot.sweep(Brightness(), loader, eps=[1 / 255, 8 / 255], bpda=True, route="live", **QUIET)
        self.assertEqual([point["attacked"]["accuracy"] for point in run.curve], [6 / 7, 2 / 7])

    def test_a_loaders_label_maps_are_scored(self):
        model, images = seeded(models.segmenter).eval(), batch(3)
        labels = torch.randint(3, (3, 12, 12), generator=torch.Generator().manual_seed(0))
        labels[:, :4] = -100
        run = blindspot.sweep(model, DataLoader(TensorDataset(images, labels), 2), steps=1, route="live", **QUIET)
        is_right = model(images).argmax(1) == labels
        self.assertAlmostEqual(run.clean_accuracy, is_right[labels >= 0].float().mean().item(), 6)

    def test_a_module_stays_live_where_an_export_would_skip_frames_or_keep_one_draw(self):
        class Tossing(nn.Sequential):
            def forward(self, images):
                return super().forward(images.flip(-1) if random.random() < 0.001 else images)

        run = blindspot.sweep(models.classifier(), [batch(2), batch(2, side=9)], steps=1, **QUIET)
        self.assertEqual((run.route, run.skipped_frames, len(run.frames)), ("live", [], 2))
        self.assertIn("differ in size", run.route_reason)
        self.assertIn("random", blindspot.gradient(Tossing(models.classifier()), batch(2), **QUIET).route_reason)

    def test_the_window_opens_on_a_result_that_had_no_project_of_its_own(self):
        run = blindspot.attack(None, steps=1, views=["CAM_FRONT"], **QUIET)
        self.addCleanup(shutil.rmtree, run.project.parent)
        with mock.patch.dict(os.environ, QT_QPA_PLATFORM="offscreen", XDG_CONFIG_HOME=str(self.folder)):
            window, project = run.open_window(), run.project
        self.addCleanup(window.wait)
        self.addCleanup(window.kill)
        del run
        settings = partial(self.folder.glob, "*/*.conf")
        self.wait_until(lambda: any("recent=" in own.read_text() for own in settings()), window)
        self.assertIsNone(window.poll(), "it has put the project among its recent files, and still runs")
        self.assertTrue(project.exists())

    def test_a_loss_may_be_a_function_of_the_outputs_and_the_targets(self):
        model, images, targets = seeded(models.classifier), batch(5), torch.rand(5, 4)
        result = blindspot.gradient(model, images, loss=lambda logits: logits[:, 1].exp().sum(), route="live", **QUIET)
        self.assert_close(result.gradient, eager_gradient(model, images, lambda logits: logits[:, 1].exp().sum()))

        loader = DataLoader(TensorDataset(images, targets), batch_size=3)
        run = blindspot.sweep(model, loader, loss=nn.MSELoss(), card={"output": {}}, steps=2, **QUIET)
        for frame, (own, target) in zip(run.frames, loader):
            self.assertAlmostEqual(frame["clean_loss"], nn.MSELoss()(model(own), target).item(), 6)
            self.assertGreater(frame["final_loss"], frame["clean_loss"])
        self.assertIn("changed_share", run.final_heads["model"])

    def test_a_short_batch_is_given_to_the_model_and_the_loss_as_it_is(self):
        class Layered(nn.Module):
            def __init__(self):
                super().__init__()
                self.net = models.classifier()

            def forward(self, images):
                return torch.stack([self.net(images) * layer for layer in range(4)])

        mixing = nn.Sequential(nn.BatchNorm2d(3, track_running_stats=False), models.classifier()).eval()
        for model, loss, count in ((Layered(), lambda layers: layers[-1].square().sum(), 5), (mixing, None, 6)):
            loader = DataLoader(TensorDataset(batch(count), torch.arange(count) % 4), 4)
            run = blindspot.sweep(model, loader if loss is None else [own for own, _ in loader], loss=loss, **QUIET)
            for frame, (images, labels) in zip(run.frames, loader):
                expected = nn.functional.cross_entropy(model(images), labels) if loss is None else loss(model(images))
                self.assertAlmostEqual(frame["clean_loss"] / expected.item(), 1, 5)
                self.assertGreater(frame["final_loss"], frame["clean_loss"])
        gradient = blindspot.gradient(mixing, loader, frame=1, **QUIET).gradient
        expected = eager_gradient(mixing, images, partial(nn.functional.cross_entropy, target=labels))
        self.assert_close(gradient[:2], expected)

    def test_labels_are_taken_in_the_forms_that_people_give_them(self):
        model, images, labels = seeded(models.classifier), batch(4), torch.arange(4)
        expected = eager_gradient(model, images, partial(nn.functional.cross_entropy, target=labels))

        def loss(logits, target=None):
            return nn.functional.cross_entropy(logits, logits.argmax(1) if target is None else target)

        for scene, more in (([images, labels], {}), ((images, [0, 1, 2, 3]), {}), ((images, labels), {"loss": loss})):
            self.assert_close(blindspot.gradient(model, scene, route="live", **more, **QUIET).gradient, expected)
        with self.assertWarnsRegex(UserWarning, "were left out"):
            blindspot.gradient(model, {"image": images, "answer": labels}, route="live", **QUIET)

    def test_a_run_is_known_by_its_losss_targets(self):
        model, images, targets = models.classifier(), batch(2), torch.rand(2, 4)
        blindspot.attack(model, (images, targets), loss=nn.MSELoss(), steps=2, out=self.project, **QUIET)
        blindspot.replay(self.project, model, (images, targets), loss=nn.MSELoss(), **QUIET)
        with self.assertRaisesRegex(blindspot.BlindspotError, "have changed"):
            blindspot.replay(self.project, model, (images, targets + 1), loss=nn.MSELoss(), **QUIET)

    def test_a_models_own_eval_is_called_and_undone(self):
        model, images = models.Merging(), batch(2)
        before = model.weight.clone()
        for route in ("live", "auto"):
            gradient = blindspot.gradient(model, images, route=route, **QUIET).gradient
            self.assert_close(gradient, eager_gradient(copy.deepcopy(model), images))
            self.assertTrue(model.training and model.temperature == 1 and torch.equal(model.weight, before))

    def test_the_callers_other_graphs_and_modes_play_no_part(self):
        model, other, images = models.classifier(), nn.Linear(4, 4), batch(2)
        earlier = other(model(images)).exp()
        earlier.sum().backward()
        other.weight.grad = None

        def loss(logits):
            return (other(logits) * earlier).sum()

        with torch.inference_mode():
            gradient = blindspot.gradient(model, images, loss=loss, route="live", **QUIET).gradient
        self.assertTrue(other.weight.grad is None and other.weight.requires_grad)
        self.assert_close(gradient, eager_gradient(model, images, lambda own: (other(own) * earlier.detach()).sum()))

    def test_probabilities_give_the_gradient_of_their_logits(self):
        model, images = seeded(models.classifier), batch(12)
        result = blindspot.gradient(nn.Sequential(model, nn.Softmax(1)), images, route="live", **QUIET)
        self.assert_close(result.gradient, eager_gradient(model, images))
        with self.assertRaisesRegex(blindspot.BlindspotError, "returns probabilities from a sigmoid; give it the card"):
            blindspot.gradient(nn.Sequential(model, nn.Sigmoid()), images, route="live")

    def test_ctrl_c_keeps_the_steps_so_far_and_they_resume(self):
        # A shell's background jobs start with it ignored.
        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
        passes = []

        def loss(logits):
            passes.append(logits.requires_grad)
            if sum(passes) == 6 and passes[-1]:
                os.kill(os.getpid(), signal.SIGINT)
            return logits.square().mean()

        model, settings = seeded(models.classifier), {"loss": loss, "steps": 300, "route": "live", **QUIET}
        with self.assertRaises(blindspot.Interrupted) as stopped:
            blindspot.attack(model, batch(2), out=self.project, **settings)
        part = stopped.exception.result
        self.assertEqual(part.outcome, "cancelled")
        self.assertTrue(4 <= len(part.losses) < 300 and part.delta.any())
        self.assertIs(signal.getsignal(signal.SIGINT), signal.default_int_handler)
        resumed = blindspot.resume(self.project, model, loss=loss, **QUIET)
        self.assertEqual(resumed.losses, blindspot.attack(model, batch(2), **settings).losses)

    def test_bad_input_names_its_cause(self):
        model = models.classifier()
        for scene, more, told in (
            (batch(2) * 2 - 1, {}, "Leave their normalisation out"),
            (batch(2).permute(0, 2, 3, 1), {}, r"are \[2, 12, 12, 3\]"),
            ([], {}, "has no images"),
            ((batch(2), [1, -100]), {}, "has the class -100"),
            (batch(2), {"views": []}, "views is empty"),
            (batch(2), {"epsilon": 1}, "--epsilon"),
            (batch(2), {"card": {"cameras": ["a", "b", "c"]}}, "batches of 2 images, but the model's card names 3"),
            (batch(2), {"loss": nn.MSELoss()}, "takes a target"),
            (batch(2), {"loss": lambda logits: 1 / 0}, r"test_api.py.*\n.*1 / 0(.|\n)*ZeroDivisionError"),
        ):
            with self.subTest(told), self.assertRaisesRegex(blindspot.BlindspotError, told):
                blindspot.attack(model, scene, **more)
