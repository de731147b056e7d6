"""Sweeps, universal perturbations and mean gradients, against single attacks and PyTorch."""

import csv
import os
import signal

import numpy as np
import torch
from PIL import Image
from torch import nn
from torch.nn import functional

from tests.cli.own_models import OwnModelTest

BATCH, COUNT, SIZE = 4, 11, (12, 16)


class DataSetTest(OwnModelTest):
    """Eleven labelled images in batches of four, so that the last is short."""

    def setUp(self):
        super().setUp()
        layers = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Tanh(), nn.Flatten(), nn.Linear(4 * 10 * 14, 3)
        self.model = nn.Sequential(*layers).eval()
        self.model[1].running_var.fill_(0.1)
        self.card = {"cameras": [f"slot{index}" for index in range(BATCH)]}
        self.path = self.export(self.model, torch.rand(BATCH, 3, *SIZE), card=self.card)
        self.images = self.folder / "images by class"
        self.words = "--model", self.path, "--scene", self.images
        self.write_images(COUNT)

    def write_images(self, count):
        pixels = np.random.default_rng(0).integers(0, 256, (count, *SIZE, 3), np.uint8)
        self.labels = torch.arange(count) * 3 // count
        for index, (image, label) in enumerate(zip(pixels, self.labels.tolist(), strict=True)):
            (self.images / str(label)).mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(self.images / str(label) / f"{count}-{index:04}.png")
        self.pixels = torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255

    def mean_gradient(self, *words):
        result = self.succeed("mean-gradient", *words, "--against", "truth", "--out", self.folder / "mean")
        return result, dict(np.load(self.folder / "mean"))

    def assert_close(self, actual, expected):
        self.assertEqual(actual.shape, expected.shape)
        self.assertLess(np.linalg.norm(actual - expected.detach().numpy()), 1e-5 * expected.norm().item())

    def test_a_sweep_equals_single_attacks_and_weighs_a_short_batch_rightly(self):
        words = *self.words, "--against", "truth", "--steps", 2
        swept = self.succeed("sweep", *words, "--eps", "4/255,1/255", "--out", self.project)
        self.assertEqual(
            [(one["frame"], round(one["eps"] * 255)) for one in swept["frames"]][:3], [(0, 1), (0, 4), (1, 1)]
        )
        attacked = []
        for frame in range(3):
            single, delta = self.attack(*words, "--frame", frame, "--eps", "4/255")
            self.assertEqual(swept["frames"][2 * frame + 1]["final_loss"], single["final_loss"])
            attacked.append(torch.from_numpy(delta))
        logits = self.model(self.pixels + torch.cat(attacked)[:COUNT])
        self.assertAlmostEqual(swept["final_loss"], functional.cross_entropy(logits, self.labels).item(), places=5)
        for key, said in (("clean", self.model(self.pixels).argmax(1)), ("attacked", logits.argmax(1))):
            ious = [
                ((said == c) & (self.labels == c)).sum() / ((said == c) | (self.labels == c)).sum() for c in range(3)
            ]
            self.assertAlmostEqual(swept["curve"][1][key]["accuracy"], (said == self.labels).sum().item() / COUNT)
            self.assertAlmostEqual(swept["curve"][1][key]["miou"], np.mean(ious), places=6)
        self.assertLess(swept["curve"][0]["attacked"]["loss"], swept["curve"][1]["attacked"]["loss"])

        report, table = self.folder / "report.html", self.folder / "figures.csv"
        self.succeed("export", self.project, "--run", 1, "--report", report, "--csv", table)
        self.assertIn("in 3 frames", report.read_text())
        self.assertIn("--eps 1/255,4/255", report.read_text())
        rows = list(csv.DictReader(table.read_text().splitlines()))
        self.assertEqual([float(row["loss"]) for row in rows if row["stage"] == "all-attacked"][1], swept["final_loss"])

    def test_a_frame_that_cannot_be_used_is_named_and_left_out(self):
        (self.images / "1" / "11-0005.png").write_bytes(b"\x89PNG")
        swept = self.succeed("sweep", *self.words, "--steps", 1, "--out", self.project)
        self.assertEqual([frame["frame"] for frame in swept["frames"]], [0, 2])
        self.assertIn("11-0005.png", swept["skipped_frames"][0]["error"])
        self.assertEqual(swept["warnings"][0]["code"], "frame-skipped")
        words = "--frames", "1:2", "--frame", 0, "--out", self.project
        self.assertIn("No frame could be used", self.refusal(2, "sweep", *self.words, *words))

    def test_a_run_waits_for_a_data_set_that_is_gone_or_changed(self):
        self.write_images(400)
        process = self.launch("sweep", *self.words, "--steps", 2, "--out", self.project)
        self.wait_until(self.stored_steps, process)
        os.killpg(process.pid, signal.SIGINT)
        self.assertEqual(process.wait(), 130)
        self.images.rename(self.folder / "elsewhere")
        self.assertIn("does not exist", self.refusal(1, "resume", self.project))
        (self.folder / "elsewhere").rename(self.images)
        Image.new("RGB", SIZE[::-1]).save(extra := self.images / "0" / "0.png")
        self.assertIn("other frames", self.refusal(1, "resume", self.project))
        extra.unlink()
        self.assertEqual(len(self.succeed("resume", self.project)["frames"]), 103)

    def test_each_labelled_image_has_an_l2_ball_of_its_own_and_fillers_have_none(self):
        result, delta = self.attack(*self.words, "--frame", 2, "--norm", "l2", "--eps", 0.5)
        np.testing.assert_allclose(np.linalg.norm(delta.reshape(BATCH, -1), axis=1), [0.5, 0.5, 0.5, 0], atol=0.01)
        self.assertAlmostEqual(result["noise_l2"], 0.5, delta=0.01)
        self.assertLessEqual(result["rounded_l2"], 0.5)
        self.assertTrue(self.succeed("replay", self.project, "--verify", "--tolerance", "1%")["verified"])

    def test_classes_are_held_out_evenly_and_a_bad_first_frame_is_passed_over(self):
        self.write_images(29)
        (self.images / "0" / "11-0000.png").write_bytes(b"")
        trained = self.succeed("universal", *self.words, "--steps", 1, "--held-out", 3, "--out", self.project)
        self.assertEqual([frame["frame"] for frame in trained["frames"]], [3, 6, 9])

    def test_the_mean_gradient_of_the_pixels_is_that_of_one_batch(self):
        vector = torch.randn(BATCH, 3, *SIZE)
        np.save(self.folder / "vector.npy", np.asfortranarray(vector.double()))
        result, arrays = self.mean_gradient(*self.words, "--hvp", self.folder / "vector.npy")
        shared = torch.zeros(BATCH, 3, *SIZE, requires_grad=True)
        loss = functional.cross_entropy(self.model(self.pixels + shared[torch.arange(COUNT) % BATCH]), self.labels)
        (gradient,) = torch.autograd.grad(loss, shared, create_graph=True)
        self.assertAlmostEqual(result["clean_loss"], loss.item(), places=5)
        self.assert_close(arrays["pixels"], gradient)
        self.assert_close(arrays["hvp.pixels"], torch.autograd.grad(gradient, shared, vector)[0])
        _, arrays = self.mean_gradient(*self.words, "--views", "slot1")
        self.assert_close(arrays["pixels"], gradient * (torch.arange(BATCH) == 1).view(-1, 1, 1, 1))

    def test_the_mean_gradient_of_the_weights_is_that_of_one_batch(self):
        names, weights = zip(*self.model.named_parameters(), strict=True)
        vector = [torch.randn_like(weight) * (name != "0.bias") for name, weight in zip(names, weights, strict=True)]
        np.savez(self.folder / "v.npz", **{n: v.numpy() for n, v in zip(names, vector, strict=True) if n != "0.bias"})
        loss = functional.cross_entropy(self.model(self.pixels), self.labels)
        gradients = torch.autograd.grad(loss, weights, create_graph=True)
        products = torch.autograd.grad(gradients, weights, vector)
        for path in (self.path, self.trace(self.model, torch.rand(BATCH, 3, *SIZE), card=self.card)):
            words = "--model", path, "--scene", self.images, "--of", "weights", "--hvp", self.folder / "v.npz"
            result, arrays = self.mean_gradient(*words, "--project", self.project)
            self.assertEqual([weight["name"] for weight in result["weights"]], list(names))
            for name, gradient, product in zip(names, gradients, products, strict=True):
                self.assert_close(arrays[name], gradient)
                self.assert_close(arrays[f"hvp.{name}"], product)
        (self.folder / "v.npz").unlink()
        self.assertTrue(self.succeed("replay", self.project, "--verify")["verified"])
        self.succeed("export", self.project, "--gradient", self.folder / "again.npz")
        np.testing.assert_equal(dict(np.load(self.folder / "again.npz")), arrays)

    def test_a_universal_perturbation_works_on_frames_that_it_has_not_seen(self):
        words = *self.words, "--target", 2, "--eps", 0.1, "--steps", 8, "--held-out", 1, "--out", self.project
        trained = self.succeed("universal", *words)
        self.succeed("export", self.project, "--images", self.folder / "out", "--report", self.folder / "u.pdf")
        delta = torch.from_numpy(np.load(overlay := self.folder / "out" / "delta.npy"))
        logits = self.model((self.pixels[8:] + delta[:3]).clamp(0, 1))
        self.assertLessEqual(delta.abs().max(), 0.1)
        self.assertEqual([frame["frame"] for frame in trained["frames"]], [2])
        self.assertGreater(trained["final_loss"], max(trained["clean_loss"], trained["noise_loss"]) + 0.2)
        self.assertAlmostEqual(trained["final_loss"], logits.log_softmax(1)[:, 2].mean().item(), places=5)

        applied = self.succeed("sweep", *self.words, "--target", 2, "--overlay", overlay, "--out", self.project)
        self.assertAlmostEqual(applied["frames"][2]["final_loss"], trained["final_loss"], places=6)
        _, on_frame = self.attack(*self.words, "--overlay", overlay, "--views", "slot0")
        np.testing.assert_allclose(on_frame[0], (self.pixels[0] + delta[0]).clamp(0, 1) - self.pixels[0], atol=1e-7)
        self.assertFalse(on_frame[1:].any())
        self.assertAlmostEqual(applied["noise_l2"] / applied["final_l2"], 1, delta=0.05)
        overlay.unlink()
        self.assertTrue(self.succeed("replay", self.project, "--verify")["verified"])

        Image.new("RGB", SIZE[::-1]).save(self.images / "2" / "11-0009.png")
        self.succeed("universal", *words)
        self.assertEqual(self.delta(), self.delta("--run", 1))

    def test_each_kind_resumes_bit_for_bit(self):
        self.write_images(400)
        for words, stop in (
            (("sweep", "--steps", 2, "--out"), signal.SIGKILL),
            (("universal", "--attack", "mifgsm", "--steps", 80, "--batch", 1, "--out"), signal.SIGINT),
            (
                ("mean-gradient", "--of", "weights", "--passes", 30, "--out", self.folder / "mean", "--project"),
                signal.SIGINT,
            ),
        ):
            with self.subTest(words[0]):
                self.project.unlink(missing_ok=True)
                whole = self.succeed(*words, self.folder / f"{words[0]}.blindspot", *self.words)
                process = self.launch(*words, self.project, *self.words)
                self.wait_until(lambda: len(self.stored_steps()) >= 30, process)
                os.killpg(process.pid, stop)
                self.assertNotEqual(process.wait(), 0)
                self.assertTrue(self.succeed("replay", self.project, "--verify")["runs"][0]["bit_identical"])
                resumed = self.succeed("resume", self.project)
                for key in ("frames", "curve", "weights", "losses"):
                    self.assertEqual(resumed.get(key), whole.get(key))

    def test_bad_input_names_its_cause(self):
        def saved(array):
            np.save(self.folder / "given.npy", array)
            return self.folder / "given.npy"

        def refusal(command, *words):
            return self.refusal(2, command, *self.words, *words, "--out", self.folder / "out")

        shape = (BATCH, 3, *SIZE)
        self.assertIn("needs [4, 3, 12, 16]", refusal("attack", "--overlay", saved(np.zeros((3, 5, 5)))))
        self.assertIn("divide it by 255", refusal("sweep", "--overlay", saved(np.full(shape, 8.0))))
        self.assertIn("not a number", refusal("attack", "--overlay", saved(np.full(shape, np.nan))))
        self.assertIn("float32 or float64", refusal("attack", "--overlay", saved(np.array([{}]))))
        self.assertIn("'0.weight'", refusal("mean-gradient", "--of", "weights", "--hvp", saved(np.zeros(shape))))
        self.assertIn("FIRST:END", refusal("sweep", "--frames", "1-2"))
        self.assertIn("none of the scene's 3", refusal("sweep", "--frames", "2:2"))
        self.assertIn("from 1 to 2", refusal("universal", "--held-out", 3))
        self.assertIn("take PGD", refusal("universal", "--attack", "apgd"))
