"""An attack's result on other models, against those models in PyTorch."""

import csv

import torch
from torch import nn
from torch.nn import functional

from tests.cli.own_models import IMAGES, OwnModelTest
from tests.cli.support import CAMERAS, read_views


class Rig(nn.Module):
    """One class for all views together, so their order matters."""

    def __init__(self):
        super().__init__()
        self.conv, self.head = nn.Conv2d(3, 2, 9, 9), nn.Linear(6 * 2 * 3 * 4, 4)

    def forward(self, images):
        return 20 * self.head(self.conv(images).tanh().flatten())[None]


class TransferTest(OwnModelTest):
    def setUp(self):
        super().setUp()
        self.models = {"source": Rig(), "turned": Rig()}
        self.paths = {}
        for (name, model), cameras in zip(self.models.items(), (CAMERAS, CAMERAS[::-1]), strict=True):
            self.paths[name] = self.saved(f"{name}.pt", {"name": name, "cameras": cameras})
            torch.jit.trace(model.eval(), torch.rand(IMAGES)).save(self.paths[name])
        self.words = "--model", self.paths["source"], "--scene", self.scene(), "--steps", 2

    def test_each_model_gets_the_result_in_its_own_camera_order_and_has_its_own_loss(self):
        targets = "--transfer-to", self.paths["turned"], self.paths["source"]
        result, delta = self.attack(*self.words, "--views", "CAM_FRONT,CAM_BACK_LEFT", *targets)
        turned, own = result["transfer"]
        clean = torch.from_numpy(read_views(self.scene())) / 255
        before, after = (self.models["turned"](of.flip(0)) for of in (clean, clean + torch.from_numpy(delta)))
        self.assertEqual(turned["model"], str(self.paths["turned"]))
        for key, logits in (("clean_loss", before), ("final_loss", after)):
            self.assertAlmostEqual(turned[key], functional.cross_entropy(logits, before.argmax(1)).item(), places=4)
        self.assertAlmostEqual(own["final_loss"], result["final_loss"], places=4)

        words = *self.words, "--views", "CAM_FRONT,CAM_BACK_LEFT", *targets
        self.assertEqual(self.succeed("sweep", *words, "--out", self.project)["transfer"], result["transfer"])
        self.assertEqual(self.succeed("export", self.project, "--run", 1, "--command")["transfer"], result["transfer"])
        self.assertEqual(self.call("replay", self.project, "--verify").stdout.count("is bit-identical"), 2)

    def test_models_that_are_attacked_together_follow_the_mean_of_their_losses(self):
        words = *self.words, "--attack", "fgsm", "--eps", "1/255", "--together-with", self.paths["turned"]
        result, delta = self.attack(*words)
        clean = (torch.from_numpy(read_views(self.scene())) / 255).requires_grad_()
        logits = self.models["source"](clean), self.models["turned"](clean.flip(0))
        mean = sum(functional.cross_entropy(of, of.argmax(1)) for of in logits) / 2
        (gradient,) = torch.autograd.grad(mean, clean)
        expected = (clean + gradient.sign() / 255).clamp(0, 1) - clean
        self.assertAlmostEqual(result["clean_loss"], mean.item(), places=4)
        self.assertGreater(torch.isclose(torch.from_numpy(delta), expected, atol=1e-6).float().mean(), 0.999)
        self.assertTrue(result["transfer"][0]["attacked"])
        self.assertEqual(self.succeed("sweep", *words, "--out", self.project)["final_loss"], result["final_loss"])

    def test_the_matrix_has_sources_against_targets(self):
        changed = []
        for source, target in (("source", "turned"), ("turned", "source")):
            words = "--model", self.paths[source], "--scene", self.scene(), "--eps", 0.2, "--steps", 4
            result = self.succeed("sweep", *words, "--transfer-to", self.paths[target], "--out", self.project)
            changed.append([result["changed_share"], result["transfer"][0]["changed_share"]])
        self.succeed("export", self.project, "--matrix", self.folder / "matrix.csv")
        header, *rows = csv.reader((self.folder / "matrix.csv").read_text().splitlines())
        self.assertEqual(header[4:], ["source, Prediction changed", "turned, Prediction changed"])
        self.assertEqual([row[0] for row in rows], ["source", "turned"])
        self.assertEqual([list(map(float, row[4:])) for row in rows], [changed[0], changed[1][::-1]])

    def test_a_model_that_cannot_take_the_frame_or_has_changed_is_refused(self):
        words = "attack", *self.words, "--out", self.project, "--transfer-to"
        other = self.saved("small.pt", {})
        torch.jit.trace(nn.Sequential(nn.Flatten(), nn.Linear(12, 2)), torch.rand(6, 3, 2, 2)).save(other)
        self.assertIn(f"The other model '{other}'", self.refusal(2, *words, other))
        self.assertEqual(self.stored_steps(), [])
        self.succeed(*words, self.paths["turned"])
        torch.jit.trace(Rig().eval(), torch.rand(IMAGES)).save(self.paths["turned"])
        done = self.call("replay", self.project, "--verify")
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("turned.pt", done.stderr + done.stdout)
