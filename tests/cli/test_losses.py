"""Each loss and its gradient, against its definition in PyTorch."""

import math

import numpy as np
import torch
from PIL import Image
from torch import nn
from torch.nn import functional

from tests.cli.own_models import IMAGES, Net, OwnModelTest
from tests.cli.support import read_views


def entropies(logits, labels):
    return functional.cross_entropy(logits, labels, reduction="none")


def margins(logits, labels):
    others = logits.masked_fill(functional.one_hot(labels, logits.shape[1]).bool(), -math.inf)
    return others.amax(1) - logits.gather(1, labels[:, None])[:, 0]


def dlr(logits, labels):
    ranked = logits.sort(1, descending=True).values
    return margins(logits, labels) / (ranked[:, 0] - ranked[:, 2] + 1e-12)


def targeted_dlr(logits, sources, targets):
    ranked, rows = logits.sort(1).values, torch.arange(len(logits))
    lead = logits[rows, sources] - logits[rows, targets]
    return -lead / (ranked[:, -1] - (ranked[:, -3] + ranked[:, -4]) / 2 + 1e-12)


def lovasz(logits, labels):
    """The extension as an integral over thresholds: each step between errors has the Jaccard loss of those above."""
    losses = []
    for label in labels.unique():
        is_true = labels == label
        errors, order = (is_true.double() - logits.softmax(1)[:, label]).abs().sort(descending=True)
        missed, added = is_true[order].cumsum(0).double(), (~is_true[order]).cumsum(0).double()
        jaccard = 1 - (is_true.sum() - missed) / (is_true.sum() + added)
        losses.append((jaccard * (errors - functional.pad(errors[1:], (0, 1)))).sum())
    return torch.stack(losses).mean()


def definition(name, logits, labels, is_targeted):
    """The loss that is reported, and the one whose gradient is followed."""
    plain = entropies(logits, labels)
    probabilities = logits.detach().softmax(1)
    cosine = probabilities.gather(1, labels[:, None])[:, 0] / probabilities.norm(dim=1)
    climbed = {
        "ce": plain.mean,
        "margin": margins(logits, labels).mean,
        "dlr": dlr(logits, labels).mean,
        "segpgd": (plain * ((logits.argmax(1) == labels) != is_targeted)).mean,
        "cospgd": (plain * (1 - cosine if is_targeted else cosine)).mean,
        "lovasz": lambda: lovasz(logits, labels),
        "topk": plain.topk(math.ceil(len(plain) / 4)).values.mean,
    }[name]()
    sign = -1 if is_targeted else 1
    return sign * (plain.mean() if name.endswith("pgd") else climbed), sign * climbed


class LossTest(OwnModelTest):
    def setUp(self):
        super().setUp()
        self.model = Net(lambda net, x: 3 * net.conv(x - 0.5).mean(0, keepdim=True)).double()
        self.model.conv.bias.data.zero_()
        card = {"output": {"classes": ["road", "Car", "c", "d", "e"]}}
        self.path = self.export(self.model, torch.rand(IMAGES).double(), card=card)
        self.folder_of_views = self.scene()
        self.words = "--model", self.path, "--scene", self.folder_of_views
        self.labels = np.random.default_rng(1).choice([0, 1, 2, 4, 255], (25, 36)).astype(np.uint8)
        Image.fromarray(self.labels).save(self.folder_of_views / "labels.png")

    def test_every_loss_and_goal(self):
        pixels = (torch.from_numpy(read_views(self.folder_of_views)).double() / 255).requires_grad_()
        logits = self.model(pixels)[0].flatten(1).T
        clean, truth = logits.argmax(1), torch.from_numpy(self.labels).long().flatten()
        is_left = torch.arange(25 * 36) % 36 < 18
        goals = {
            (): (truth, truth != 255),
            ("--against", "clean"): (clean, clean >= 0),
            ("--against", "truth", "--aim", "0:0,0,0.5,1"): (truth, is_left & (truth != 255)),
            ("--target", "car"): (torch.ones_like(clean), clean >= 0),
            ("--vanish", 2, "--against", "truth"): (truth, truth == 2),
        }
        for name in ("ce", "margin", "dlr", "segpgd", "cospgd", "lovasz", "topk"):
            for words, (labels, counts) in goals.items():
                with self.subTest(name, words=words):
                    reported, climbed = definition(name, logits[counts], labels[counts], "--target" in words)
                    if name == "dlr" and "--target" in words:
                        reported = climbed = targeted_dlr(logits[truth != 255], truth[truth != 255], 1).mean()
                    (expected,) = torch.autograd.grad(climbed, pixels, retain_graph=True)
                    result, gradient = self.gradient(*self.words, "--loss", name, "--hardest", "25%", *words)
                    self.assertAlmostEqual(result["clean_loss"], reported.item(), places=9)
                    self.assertLess(np.linalg.norm(gradient - expected.numpy()), 1e-6 * expected.norm().item())
        is_labelled = truth != 255
        self.assertAlmostEqual(result["clean_accuracy"], (clean == truth)[is_labelled].double().mean().item())

    def test_goals_are_reached(self):
        for goal, cells in (("--target", 900), ("--vanish", 0)):
            self.succeed("attack", *self.words, goal, "Car", "--eps", 0.4, "--step-size", 0.05, "--out", self.project)
            self.succeed("export", self.project, "--figures", figures := self.folder / "figures.json")
            run = self.read_json(figures)["runs"][-1]
            self.assertGreater(run["clean"]["class_cells"][1], 100)
            self.assertAlmostEqual(run["result"]["class_cells"][1], cells, delta=run["clean"]["class_cells"][1] / 4)

    def test_features_are_driven_from_the_clean_ones_even_without_a_random_start(self):
        model = Net(lambda net, x: net.conv(x).tanh()[:, :1])
        path = self.export(model, card={"output": {"kind": "features"}})
        result, delta = self.attack("--model", path, "--scene", self.folder_of_views, "--attack", "mifgsm")
        pixels = torch.from_numpy(read_views(self.folder_of_views)) / 255
        distance = (model(pixels + torch.from_numpy(delta)) - model(pixels)).square().mean((1, 2, 3)).sqrt().mean()
        self.assertAlmostEqual(result["final_loss"], distance.item(), places=6)
        self.assertEqual((result["clean_loss"], result["warnings"]), (0, []))
        self.assertGreater(result["final_loss"], 1.5 * result["noise_loss"])

    def test_a_loss_that_cannot_be_taken_is_refused(self):
        def refusal(*words):
            return self.refusal(2, "attack", *self.words, *words, "--out", self.project)

        self.assertIn("run from 0 to 4", refusal("--target", 255))
        self.assertIn("road, Car", refusal("--vanish", "bus"))
        self.assertIn("not both", refusal("--vanish", 0, "--target", 1))
        self.assertIn("cannot vanish", refusal("--vanish", 3, "--against", "truth"))
        self.assertIn("has no classes", refusal("--loss", "feature", "--target", 1))
        Image.fromarray(np.where(self.labels == 4, 77, self.labels)).save(self.folder_of_views / "labels.png")
        self.assertIn("none that fit", refusal("--against", "truth"))
        self.export(nn.Conv2d(3, 2, 1))
        self.assertIn("three classes", refusal("--loss", "dlr"))
        self.export(nn.Conv2d(3, 3, 1))
        self.assertIn("four classes", refusal("--loss", "dlr", "--target", 1))
