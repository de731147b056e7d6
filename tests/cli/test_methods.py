"""The attacks' steps against their formulas, and what they promise beyond their bounds."""

import signal

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from tests.cli.own_models import IMAGES, Net, OwnModelTest
from tests.cli.support import read_views


class Classifier(nn.Module):
    """Curved enough that long steps overshoot. The views are ever harder to fool."""

    def __init__(self, lead=0.0):
        super().__init__()
        self.conv, self.head = nn.Conv2d(3, 6, 5, 4), nn.Linear(6 * 6 * 9, 4)
        self.register_buffer("lead", lead * torch.arange(6.0)[:, None] * torch.tensor([1.0, 0, 0, 0]))

    def forward(self, images):
        return self.head((20 * self.conv(images)).sin().flatten(1)) + self.lead


class Reference:
    """One sample's attack, from the clean pixels, as its paper has it. `judge` gives (is it fooled, loss)."""

    def __init__(self, judge, clean, eps, norm):
        self.judge, self.clean, self.eps, self.norm = judge, clean, eps, norm

    def evaluate(self, x):
        is_fooled, loss = self.judge(x := x.detach().requires_grad_())
        self.seen.append((bool(is_fooled), loss.item(), len(self.seen), x))
        return loss.item(), torch.autograd.grad(loss, x)[0]

    def worst(self, method, steps):
        self.seen = []
        self.evaluate(getattr(self, method)(steps))
        return max(self.seen)[-1]

    def project(self, x):
        delta = x - self.clean
        if self.norm == "l2":
            return (self.clean + delta * min(1, self.eps / delta.norm())).clamp(0, 1)
        return (self.clean + delta.clamp(-self.eps, self.eps)).clamp(0, 1)

    def step(self, x, slope, size):
        return self.project(x + size * (slope / slope.norm() if self.norm == "l2" else slope.sign()))

    def fgsm(self, _steps):
        return self.step(self.clean, self.evaluate(self.clean)[1], self.eps)

    def mifgsm(self, steps, decay=0.8):
        x, momentum = self.clean, 0
        for _ in range(steps):
            gradient = self.evaluate(x)[1]
            momentum = decay * momentum + gradient / gradient.abs().mean()
            x = self.step(x, momentum, self.eps / 4)
        return x

    def pgd(self, steps):
        return self.mifgsm(steps, decay=0)

    def apgd(self, steps):
        x = before = self.clean
        loss, gradient = self.evaluate(x)
        best, losses, size = (loss, x, gradient), [loss], 2 * self.eps
        window = check = int(0.22 * steps)
        best_at_check, was_halved = loss, True
        for taken in range(1, steps + 1):
            share = 1 if taken == 1 else 0.75
            x, before = self.project(x + share * (self.step(x, gradient, size) - x) + (1 - share) * (x - before)), x
            loss, gradient = self.evaluate(x)
            losses.append(loss)
            best = (loss, x, gradient) if loss > best[0] else best
            if taken == check:
                rises = (np.diff(losses[-window - 1 :]) > 0).sum()
                was_halved = rises <= 0.75 * window or (not was_halved and best[0] <= best_at_check)
                best_at_check = best[0]
                if was_halved:
                    size, x, gradient = size / 2, best[1], best[2]
                window = max(window - max(int(0.03 * steps), 1), max(int(0.06 * steps), 1))
                check += window
        return best[1]


class MethodTest(OwnModelTest):
    def prepare(self, model, dtype=torch.float):
        self.model, scene = model.to(dtype), self.scene()
        self.words = "--model", self.export(self.model, torch.rand(IMAGES, dtype=dtype)), "--scene", scene
        self.pixels = torch.from_numpy(read_views(scene)).to(dtype) / 255

    def losses(self, pixels):
        return functional.cross_entropy(self.model(pixels), self.model(self.pixels).argmax(1), reduction="none")

    def fooled(self, delta):
        return self.model(self.pixels + torch.from_numpy(delta)).argmax(1) != self.model(self.pixels).argmax(1)

    def test_each_method_takes_the_steps_of_its_paper(self):
        self.prepare(Classifier(), torch.double)
        # In L-infinity each view is attacked for itself; an L2 ball spans them all.
        clean = self.model(self.pixels).argmax(1)

        def judge(x, views):
            x = x.expand(IMAGES)
            return (self.model(x).argmax(1) != clean)[views].all(), self.losses(x)[views].mean()

        alone = [Reference(lambda x, view=view: judge(x, view), self.pixels[view], 0.04, "linf") for view in range(6)]
        together = Reference(lambda x: judge(x, slice(None)), self.pixels, 2, "l2")
        for method in ("fgsm", "pgd", "mifgsm", "apgd"):
            for norm, eps, references in (("linf", 0.04, alone), ("l2", 2, [together])):
                with self.subTest(method, norm=norm):
                    words = "--attack", method, "--norm", norm, "--eps", eps, "--step-size", eps / 4, "--steps", 20
                    _, delta = self.attack(*self.words, *words, "--momentum", 0.8, "--no-random-start")
                    expected = torch.stack([one.worst(method, 20) for one in references]).view(IMAGES) - self.pixels
                    np.testing.assert_allclose(delta, expected.detach(), atol=1e-6, rtol=0)

    def test_restarts_keep_each_views_best_and_pass_over_the_fooled(self):
        self.prepare(Classifier(lead=3))
        words = *self.words, "--steps", 3, "--eps", 0.03
        _, first = self.attack(*words)
        result, delta = self.attack(*words, "--restarts", 6)
        before, after = (self.losses(self.pixels + torch.from_numpy(one)) for one in (first, delta))
        fooled = self.fooled(first)
        self.assertTrue(0 < fooled.sum() < 5, fooled)
        self.assertEqual(result["attacked_views"][:4], [6, 6, 6, 6 - fooled.sum()])
        np.testing.assert_array_equal(delta[fooled], first[fooled])
        self.assertTrue((after >= before).all() and (after > before).any())
        self.assertAlmostEqual(result["final_loss"], after.mean().item(), places=5)
        self.assertAlmostEqual(result["changed_share"], self.fooled(delta).double().mean().item())

    def test_an_attack_ends_once_all_is_fooled(self):
        self.prepare(Classifier(lead=0.3))
        words = *self.words, "--steps", 30, "--step-size", 0.001, "--no-random-start"
        result, delta = self.attack(*words, "--early-stop")
        self.assertTrue(self.fooled(delta).all())
        self.assertLess(len(result["losses"]), 30)
        self.assertGreater(len(np.unique(np.abs(delta).max((1, 2, 3)).round(5))), 1)
        self.assertEqual(len(self.attack(*self.words, "--restarts", 5)[0]["losses"]), 10)
        self.assertTrue(self.succeed("replay", self.project, "--verify")["verified"])

    def test_a_patch_takes_any_colour_inside_its_region(self):
        self.prepare(Classifier())
        result, delta = self.attack(*self.words, "--patch", "--region", "CAM_BACK:4,4,12,10")
        self.assertGreater(np.abs(delta[3, :, 4:14, 4:16]).max(), 0.9)
        self.assertEqual(np.count_nonzero(delta), np.count_nonzero(delta[3, :, 4:14, 4:16]))
        self.assertAlmostEqual(result["final_linf"], np.abs(delta).max())
        self.assertAlmostEqual(result["final_l2"], np.linalg.norm(delta.astype(float)))
        self.assertAlmostEqual(result["final_psnr"], -10 * np.log10(np.mean(delta.astype(float) ** 2)))

    def test_passes_average_a_randomised_model(self):
        self.prepare(Net(lambda net, x: net.conv(x * torch.randn_like(x).add(1)) + 9 * torch.eye(5)[0, :, None, None]))
        spreads = []
        for passes in (1, 16):
            words = *self.words, "--passes", passes, "--loss", "margin"
            one, other = (self.gradient(*words, "--seed", seed)[1] for seed in (0, 1))
            spreads.append(np.linalg.norm(one - other))
        self.assertAlmostEqual(spreads[0] / spreads[1], 4, delta=0.4)

    def test_noise_is_as_large_and_a_masked_gradient_does_no_better(self):
        self.prepare(Classifier())
        for words, size in ((("--eps", 0.02), "linf"), (("--norm", "l2", "--eps", 0.5), "l2")):
            result, _ = self.attack(*self.words, *words)
            self.assertAlmostEqual(result[f"noise_{size}"] / result[f"final_{size}"], 1, delta=0.01)
            self.assertEqual(result["warnings"], [])
        self.prepare(Net(lambda net, x: net.conv(2 * x.detach() - x)))
        self.assertEqual([w["code"] for w in self.attack(*self.words)[0]["warnings"]], ["no-better-than-noise"])

    def test_every_method_resumes_replays_and_repeats_from_its_command(self):
        self.prepare(Classifier(lead=3))
        self.words = (*self.words, "--passes", 10)  # Slow enough to be caught before the end.
        for words in (
            ("--attack", "mifgsm", "--norm", "l2", "--eps", 1, "--loss", "segpgd", "--steps", 150),
            ("--attack", "apgd", "--eps", 0.03, "--loss", "dlr", "--steps", 50, "--restarts", 3),
            ("--eps", 0.03, "--steps", 50, "--restarts", 3, "--early-stop", "--target", 1),
        ):
            with self.subTest(words):
                self.project.unlink(missing_ok=True)
                whole, expected = self.attack(*self.words, *words)
                command = self.succeed("export", self.project, "--command")["command"]
                for word in words[::2]:
                    self.assertTrue(not str(word).startswith("--") or word in command, command)
                self.project.unlink()
                self.interrupt(70, *self.words, *words, stop=signal.SIGINT)
                self.assertTrue(self.succeed("replay", self.project, "--verify")["runs"][0]["bit_identical"])
                self.assertEqual(self.succeed("resume", self.project)["losses"], whole["losses"])
                self.delta()
                np.testing.assert_array_equal(np.load(self.folder / "images" / "delta.npy"), expected)
                rebuilt = self.succeed("replay", self.project, "--step", 60, "--images", self.folder / "step")
                self.assertTrue(rebuilt["bit_identical"])
                self.succeed("export", self.project, "--report", self.folder / "report.html")

    def test_detections_lost_and_gained(self):
        def detect(net, x):
            """Brightness decides: one box goes, one comes, one moves away, and one stays."""
            brighter = 1000 * (x - self.pixels).mean((1, 2, 3))[:, None]
            scores = torch.tensor([1.0, -1, 50, 50]) + brighter * torch.tensor([-3.0, 1, 0, 0])
            boxes = torch.tensor([0.1, 0.3, 0.5, 0.9]) + brighter * torch.tensor([0, 0, 0.02, 0.001])
            sides = torch.full_like(boxes, 0.1)
            return torch.stack([scores, 0 * scores], -1), torch.stack([boxes, sides, sides, sides], -1)

        self.pixels = torch.from_numpy(read_views(self.scene())) / 255
        path = self.export(Net(detect), card={"output": {"kind": "boxes"}})
        result, _ = self.attack(
            "--model", path, "--scene", self.scene(), "--attack", "fgsm", "--loss", "ce", "--vanish", 0
        )
        counts = [result[f"final_detections{end}"] for end in ("", "_lost", "_gained")]
        self.assertEqual((result["clean_detections"], counts), (18, [18, 12, 12]))
        self.assertEqual(result["noise_detections_gained"], 0)
