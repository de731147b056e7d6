"""The worst case over several attacks, on models whose robust accuracy is known."""

import signal

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from tests.cli.own_models import CLASSES_SECOND, Net
from tests.cli.templates import EPS, TemplateTest

HIDING = {
    "rounding": {"before": lambda x: (x * 127.5).round() / 127.5},
    "bytes": {"before": lambda x: (x * 255 + 0.5).to(torch.uint8) // 2 * 2 / 255},
    "floor-division": {"before": lambda x: torch.div(x + 1e-3, 2 / 255, rounding_mode="floor") * (2 / 255)},
    "large-logits": {"after": lambda z: (1e5 * z).softmax(1)},
    "saturation": {"after": lambda z: (1e3 * (z[:, :, None] - z[:, None])).tanh().sum(2)},
}


def accuracies(result):
    return {attack["name"]: attack["worst"]["accuracy"] for attack in result["attacks"]}


class KnownAccuracyTest(TemplateTest):
    def test_only_samples_that_stand_are_attacked_and_the_table_says_what_each_attack_added(self):
        result = self.evaluate(self.classifier(), (14, 18))
        self.assertEqual((result["clean_accuracy"], result["final_accuracy"]), (1, 0.5))
        self.assertEqual(list(accuracies(result)), ["APGD-CE", "APGD-T", "Square"])
        standing = [8 * accuracy for accuracy in (1, *accuracies(result).values())]
        self.assertEqual([attack["attacked_samples"] for attack in result["attacks"]], standing[:-1])
        self.assertEqual(result["warnings"], [])
        self.assertLessEqual(result["final_linf"], 16 / 255)

    def test_hidden_gradients_are_beaten_with_no_option(self):
        for name, ways in HIDING.items():
            with self.subTest(name):
                model = self.classifier(name, **ways)
                result = self.evaluate(model, (14, 18), "--preset", "quick")
                self.assertEqual((result["clean_accuracy"], result["final_accuracy"]), (1, 0.5))
                self.assertEqual("bpda" in [note["code"] for note in result["assumptions"]], "before" in ways)

    def test_pgd_is_misled_by_rounding_unless_it_is_given_bpda(self):
        words = "--model", self.classifier(**HIDING["rounding"]), "--scene", self.labelled((6,)), "--eps", EPS
        self.assertEqual(self.succeed("sweep", *words, "--out", self.project)["final_accuracy"], 1)
        self.assertEqual(self.succeed("sweep", *words, "--bpda", "--out", self.project)["final_accuracy"], 0)

    def test_a_randomised_model_is_averaged_over(self):
        model = self.classifier(before=lambda x: 128 / 255 + (x - 128 / 255) * (1 + 1.5 * torch.randn_like(x)))
        result = self.evaluate(model, (8, 28), "--preset", "quick")
        self.assertEqual((result["clean_accuracy"], result["final_accuracy"]), (1, 0.5))
        self.assertIn("averaged", [note["code"] for note in result["assumptions"]])

    def test_square_finds_what_no_gradient_shows(self):
        result = self.evaluate(self.classifier(before=torch.detach), (2,))
        self.assertEqual(accuracies(result), {"APGD-CE": 1, "APGD-T": 1, "Square": 0})

    def test_square_keeps_to_the_selection_and_to_eps(self):
        words = "--attack", "worst-case", "--preset", "black-box", "--region", "slot1:2,3,12,10", "--eps", EPS
        _, delta = self.attack("--model", self.classifier(), "--scene", self.labelled((1,)), *words)
        np.testing.assert_allclose(abs(delta[1, :, 3:13, 2:14]), 16 / 255, rtol=1e-6)
        delta[1, :, 3:13, 2:14] = 0
        self.assertFalse(delta.any())

    def test_the_cost_comes_first_and_a_preset_that_does_not_suit_is_refused(self):
        words = "evaluate", "--model", self.classifier(), "--scene", self.labelled((2,)), "--out", self.project
        cost = self.succeed(*words, "--cost")
        self.assertEqual((cost["gradients_a_frame"], cost["queries_a_frame"]), (400, 5000))
        self.assertIn("for an L∞ ball", self.refusal(2, *words, "--preset", "black-box", "--norm", "l2", "--eps", 1))
        self.assertFalse(self.project.exists())
        self.assertIn("400 gradients and 5000 queries", self.call(*words).stderr)


class RepeatingTest(TemplateTest):
    def test_shards_devices_and_replays_give_the_same_bits(self):
        model, words = self.classifier(), ("--preset", "quick")
        whole = self.evaluate(model, (14, 18), *words)
        self.assertEqual(self.evaluate(model, (14, 18), *words, "--device", "cpu,cpu")["curve"], whole["curve"])
        self.assertTrue(self.succeed("replay", self.project, "--run", 1, "--frame", 1)["bit_identical"])
        self.assertEqual(self.call("replay", self.project, "--verify").stdout.count("is bit-identical"), 3)
        self.project = self.folder / "shards.blindspot"
        for shard in ("0/2", "1/2"):
            self.evaluate(model, (14, 18), *words, "--shard", shard)
        merged = self.succeed("merge", self.project, "--out", self.folder / "merged.blindspot")
        self.assertEqual(merged["curve"], whole["curve"])

    def test_a_stopped_attack_resumes_to_the_same_result_also_on_a_gpu(self):
        words = "--model", self.classifier(), "--scene", self.labelled((18,)), "--eps", EPS, "--attack", "worst-case"
        _, whole = self.attack(*words)
        self.project.unlink()
        self.interrupt(1, *words, stop=signal.SIGINT)
        self.succeed("resume", self.project)
        self.delta()
        np.testing.assert_array_equal(np.load(self.folder / "images" / "delta.npy"), whole)
        on_gpu, _ = self.attack(*words, "--preset", "quick", "--device", "cuda:0")
        self.assertEqual(list(accuracies(on_gpu).values()), [1, 1, 1])


class HeadsTest(TemplateTest):
    def test_each_head_gets_its_attacks_and_ends_no_better_than_after_any(self):
        sea = ["SEA, masked CE", "SEA, balanced CE", "SEA, Jensen-Shannon", "SEA, masked spherical"]
        boxes = ["APGD, lost and invented", "APGD, classes", "APGD, places"]
        for model, attacks in (("segmenter", sea), ("detector", boxes)):
            with self.subTest(model):
                inputs = self.inputs(f"{model}.pt2", height=36, width=64)
                result = self.succeed("evaluate", *inputs, "--preset", "quick", "--eps", "2/255", "--out", self.project)
                self.assertEqual([attack["name"] for attack in result["attacks"]], [*attacks, "Square"])
                worst = [attack["worst"] for attack in result["attacks"]]
                harm = [of.get("detections_lost", of["changed_share"]) + of.get("detections_gained", 0) for of in worst]
                self.assertEqual(harm, sorted(harm))
                self.assertEqual(worst[-1]["loss"], result["final_loss"])

    def test_the_gradients_of_seas_losses_are_autograds(self):
        def jensen_shannon(logits):
            p, y = logits.softmax(1), functional.one_hot(logits.argmax(1), 5).movedim(-1, 1)
            middle = (p + y) / 2
            divergence = ((p * (p / middle).log()).sum(1) - (y * middle.log()).sum(1)).mean() / 2
            return divergence + (functional.cross_entropy(logits, logits.argmax(1)) - divergence).detach()

        def spherical(logits):
            return functional.nll_loss(functional.normalize(logits).contiguous(), logits.argmax(1))

        model = Net(lambda net, images: net.conv(images))
        path = self.trace(model, card=CLASSES_SECOND)
        for name, loss in (("js", jensen_shannon), ("spherical", spherical)):
            with self.subTest(name):
                self.assert_gradient(path, model, "--loss", name, loss=loss)

    def test_bpda_leaves_the_gradient_of_a_fraction_alone(self):
        model = Net(
            lambda net, images: net.conv(3 * images - (3 * images).floor().detach() + nn.functional.silu(images))
        )
        written = Net(lambda net, images: net.conv((x := 3 * images) - x.floor() + images * images.sigmoid()))
        written.conv = model.conv
        self.assert_gradient(self.trace(written, card=CLASSES_SECOND), model, "--bpda")
