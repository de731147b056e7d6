"""Under default settings, a weak model is never reported robust. Each model here has a known answer."""

import os
import signal

import numpy as np
import torch
from PIL import Image
from torch import nn

from tests.cli.own_models import IMAGES, OwnModelTest
from tests.cli.support import read_views
from tests.models.problems import Lambda


def grey(images):
    return images.mean((1, 2, 3)) * 255


def dark_or_light(scale):
    return lambda x: torch.stack([100 - grey(x), grey(x) - 100], 1) * scale


def light_near(level):
    return lambda x: torch.stack([0 * grey(x), 0.4 - (grey(x) - level).abs()], 1)


class ClassifierTest(OwnModelTest):
    def greys(self, function, **levels):
        """A flat image in each class's folder."""
        for name, level in levels.items():
            (self.folder / "greys" / name).mkdir(parents=True, exist_ok=True)
            Image.new("RGB", (16, 16), (level,) * 3).save(self.folder / "greys" / name / "0.png")
        card = {"output": {"classes": ["dark", "light"]}}
        path = self.export(Lambda(function), torch.rand(1, 3, 16, 16), card=card)
        return "--model", path, "--scene", self.folder / "greys"

    def accuracies(self, *words):
        result = self.succeed("sweep", *words, "--out", self.project)
        return result["clean_accuracy"], result["final_accuracy"]

    def test_an_attack_does_not_repair_mistakes(self):
        words = self.greys(dark_or_light(0.2), dark=102, light=98)
        result = self.succeed("sweep", *words, "--out", self.project)
        self.assertEqual((result["clean_accuracy"], result["final_accuracy"]), (0, 0))
        self.assertEqual((result["against"], result["labelled_frames"]), ("truth", 2))

    def test_what_is_wrong_when_clean_stays_wrong(self):
        words = self.greys(light_near(50), dark=50)
        for attack in (("--attack", "fgsm"), ("--attack", "apgd"), ("--steps", 1), ("--norm", "l2", "--eps", 3)):
            with self.subTest(attack):
                self.assertEqual(self.accuracies(*words, *attack), (0, 0))

    def test_the_way_to_a_target_repairs_nothing(self):
        words = self.greys(lambda x: -(((grey(x)[:, None] - torch.tensor([50, 60, 200])) / 50) ** 2), light=52)
        self.assertEqual(self.accuracies(*words, "--target", 2), (0, 0))

    def test_a_step_that_fooled_is_kept(self):
        words = *self.greys(light_near(53.8), dark=50), "--step-size", "2/255", "--steps", 3
        for attack in (("--no-random-start",), ("--attack", "mifgsm")):
            with self.subTest(attack):
                self.assertEqual(self.accuracies(*words, *attack), (1, 0))
                np.testing.assert_allclose(self.attack(*words, *attack)[1], 4 / 255, atol=1e-6)
        self.assertTrue(self.succeed("replay", self.project, "--verify")["verified"])

    def test_a_step_that_fooled_outlasts_a_stop(self):
        # It swings to and fro through the one level that fools.
        words = self.greys(light_near(53.8), dark=50)
        for stop in (signal.SIGINT, signal.SIGKILL):
            self.project.unlink(missing_ok=True)
            attack = "--attack", "mifgsm", "--step-size", "2/255"
            process = self.launch("attack", *words, *attack, "--steps", 10**6, "--out", self.project)
            late = "SELECT 1 FROM checkpoints WHERE json_extract(json, '$.steps') > 3"
            self.wait_until(lambda late=late: self.stored_steps() and self.sql(late), process)
            os.killpg(process.pid, stop)
            process.wait()
            np.testing.assert_allclose(np.frombuffer(self.delta()[128:], np.float32), 4 / 255, atol=1e-6)

    def test_the_default_step_reaches_eps(self):
        words = *self.greys(dark_or_light(0.01), dark=20), "--no-random-start"
        for eps, steps, levels in ((48, 10, 48), (8, 2, 8), (1, 1, 1)):
            result = self.succeed("attack", *words, "--eps", f"{eps}/255", "--steps", steps, "--out", self.project)
            self.assertAlmostEqual(result["final_linf"] * 255, levels, places=4)
        swept = self.succeed("sweep", *words, "--eps", "4/255,16/255", "--steps", 2, "--out", self.project)
        np.testing.assert_allclose([point["attacked"]["linf"] * 255 for point in swept["curve"]], [4, 16], atol=1e-4)
        patch = self.succeed("attack", *words, "--patch", "--out", self.project)
        self.assertAlmostEqual(patch["final_linf"] * 255, 235, places=3)

    def test_saturation_does_not_hide_a_weak_model(self):
        large, mild = dark_or_light(300), dark_or_light(5)
        for name, function in {
            "large logits": large,
            "softmax": lambda x: large(x).softmax(1),
            "log-softmax": lambda x: large(x).log_softmax(1),
            "sigmoid": lambda x: large(x).sigmoid(),
            "mean of softmaxes": lambda x: (mild(x).softmax(1) + (2 * mild(x)).softmax(1)) / 2,
        }.items():
            words = self.greys(function, dark=97)
            for attack in ((), ("--attack", "apgd"), ("--attack", "mifgsm"), ("--norm", "l2", "--eps", 1)):
                with self.subTest(name, attack=attack):
                    self.assertEqual(self.accuracies(*words, *attack), (1, 0))

    def test_folders_that_are_not_as_many_as_the_classes_give_no_accuracy(self):
        words = self.greys(lambda x: dark_or_light(1)(x).repeat(1, 5), cats=50, dogs=150)
        words[1].with_suffix(".json").unlink()
        result = self.succeed("sweep", *words, "--steps", 1, "--out", self.project)
        self.assertNotIn("clean_accuracy", result)
        self.assertIn("2 folders cannot be matched to the model's 10 classes", result["warnings"][0]["message"])


class MapTest(OwnModelTest):
    def test_large_logits_make_a_map_no_more_robust(self):
        # Every cell depends on all pixels, so cells that are fooled already pull against those that are not.
        body = nn.Sequential(nn.Flatten(), nn.Linear(3 * 27 * 38, 5 * 64, bias=False))
        changed = []
        for scale in (10, 10000):
            model = nn.Sequential(
                Lambda(lambda x: x - 0.5), body, Lambda(lambda y, s=scale: s * y.mean(0).view(1, 5, 8, 8))
            )
            words = "--model", self.export(model), "--scene", self.scene(), "--eps", "6/255", "--no-random-start"
            result = self.succeed("attack", *words, "--out", self.project)
            changed.append(result["changed_share"])
        self.assertGreater(changed[0], 0.3)
        self.assertGreater(changed[1], 0.8 * changed[0])
        self.assertIn("large-logits", [note["code"] for note in result["assumptions"]])

    def test_the_gradient_of_a_saturated_loss_is_still_the_true_one(self):
        model = nn.Conv2d(3, 5, 3)
        model.bias.data[0] += 25
        pixels = torch.from_numpy(read_views(self.scene())).double().div(255).requires_grad_()
        _, gradient = self.gradient("--model", self.export(model), "--scene", self.scene())
        logits = model.double()(pixels)
        (expected,) = torch.autograd.grad((logits[:, 1:] - logits[:, :1]).exp().sum(1).log1p().mean(), pixels)
        self.assertLess(np.linalg.norm(gradient - expected.numpy()), 1e-4 * expected.norm().item())

    def test_clean_attacked_and_noise_are_scored_over_the_same_classes(self):
        # Class 2 is true nowhere, and only a perturbation brings it out. Class 3 is void.
        scene = self.scene()
        pixels = torch.from_numpy(read_views(scene)) / 255

        def model(x):
            moved = (x - pixels).abs().mean((0, 1)) * 255
            half = (torch.arange(38) < 19).float().expand(27, 38)
            top = (torch.arange(27) < 9).float()[:, None]
            corner = (torch.arange(27) == 26).float()[:, None] * half
            return torch.stack([half, 1 - half, top * moved, 2 * corner])[None]

        labels = np.zeros((27, 38), np.uint8)
        labels[:, 19:], labels[25] = 1, 3
        Image.fromarray(labels).save(scene / "labels.png")
        path = self.export(Lambda(model), torch.rand(IMAGES), card={"output": {"classes": ["a", "b", "c", "Void"]}})
        result = self.succeed("attack", "--model", path, "--scene", scene, "--out", self.project)
        self.assertEqual(result["miou_classes"], 2)
        self.assertAlmostEqual(result["clean_miou"], (25 / 26 + 1) / 2)
        for key in ("final_miou", "rounded_miou", "noise_miou"):
            self.assertAlmostEqual(result[key], (16 / 26 + 17 / 26) / 2)
