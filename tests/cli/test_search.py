"""The least eps and the fewest pixels that fool, against known answers."""

import signal
import warnings

import numpy as np
import torch
from PIL import Image

from tests.cli.test_objects import KnownTest


class Search(KnownTest):
    def assert_just_above(self, found, least):
        self.assertGreaterEqual(found, least * (1 - 1e-4))
        self.assertLessEqual(found, least * 1.021)

    def test_a_linear_classifier_falls_at_its_margin_over_the_weights_norm(self):
        torch.manual_seed(0)
        pixels = torch.randint(64, 192, (12, 16, 3), dtype=torch.uint8)
        Image.fromarray(pixels.numpy()).save(self.folder / "image.png")
        clean = pixels.permute(2, 0, 1)[None] / 255
        model = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(clean.numel(), 2))
        with warnings.catch_warnings(action="ignore"):
            torch.jit.trace(model, clean).save(self.folder / "linear.pt")
        margin, weights = model(clean).diff().abs().item(), model[1].weight.diff(dim=0).detach()
        inputs = "--model", self.folder / "linear.pt", "--scene", self.folder / "image.png", "--smallest-eps"
        for words, order in ((("--eps", "60/255"), 1), (("--norm", "l2", "--eps", 2, "--no-random-start"), 2)):
            result, delta = self.attack(*inputs, *words)
            self.assert_just_above(result["smallest_eps"], margin / weights.norm(order).item())
            self.assertLessEqual(np.linalg.norm(delta.flatten(), np.inf if order == 1 else 2), result["smallest_eps"])
            self.assertNotEqual(model(clean + torch.from_numpy(delta)).argmax(), model(clean).argmax())

    def test_an_object_falls_at_its_known_eps(self):
        for model in ("detector", "flat", "map"):
            with self.subTest(model):
                result = self.run_on(model, "--object", "car:1", "--smallest-eps", "--no-random-start")
                self.assert_just_above(result["smallest_eps"], 2.9 / 255)
                self.assertEqual(self.fates(result), {"bus 1": "kept", "car 1": "lost", "truck 1": "kept"})
                self.assertFalse(result["fools_rounded"])  # Two whole levels are too few.

    def test_an_eps_that_does_not_fool_is_not_reported(self):
        result = self.run_on("sturdy", "--object", "car:1", "--smallest-eps", "--eps", "6/255")
        self.assertIsNone(result["smallest_eps"])
        self.assertEqual([(trial["eps"], trial["fooled"]) for trial in result["trials"]], [(6 / 255, False)])
        self.assertEqual(self.fates(result)["car 1"], "kept")

    def test_the_fewest_pixels(self):
        result, delta = self.attack(*self.on("detector"), "--object", "car:1", "--smallest-share")
        self.assertEqual((result["smallest_pixels"], result["smallest_share"]), (31, 31 / (6 * 64 * 36)))
        self.assertEqual(np.count_nonzero(np.abs(delta).max(1)), 31)
        self.assertTrue(result["fools_rounded"])
        self.assertTrue(self.succeed("replay", self.project, "--verify")["runs"][0]["bit_identical"])

    def test_each_object_falls_at_the_first_rung_above_its_own_eps(self):
        objects = self.by_name(self.run_on("detector", "--object", "all", "--smallest-eps"))
        self.assertEqual(
            [objects[name]["fell_at"] for name in ("car 1", "truck 1", "bus 1")], [4 / 255, 5.66 / 255, None]
        )

    def test_it_is_stored_verified_and_rebuilt(self):
        result = self.run_on("detector", "--object", "car:1", "--smallest-eps")
        self.assertEqual(self.succeed("export", self.project, "--command")["smallest_eps"], result["smallest_eps"])
        (verdict,) = self.succeed("replay", self.project, "--verify")["runs"]
        self.assertIn(f"bit-identical in {len(result['trials'])} trials", verdict["verdict"])
        self.assertTrue(
            self.succeed("replay", self.project, "--step", 2, "--images", self.folder / "2")["bit_identical"]
        )
        self.sql(
            "UPDATE events SET json = json_set(json, '$.fooled', json('true'))"
            " WHERE json_extract(json, '$.event') = 'trial' AND json_extract(json, '$.index') = 1"
        )
        self.assertIn("trial 2: it no longer fools", self.refusal(1, "replay", self.project, "--verify"))

    def stop_after_a_trial(self, stop):
        """The second trial does not fool, and so takes all its steps."""
        words = "--object", "car:1", "--smallest-eps", "--steps", 100000, "--out", self.project
        process = self.launch("attack", *self.on("detector"), *words)
        trials = "SELECT 1 FROM events WHERE json_extract(json, '$.event') = 'trial'"
        self.wait_until(
            lambda: self.project.exists() and self.sql("SELECT 1 FROM sqlite_master") and self.sql(trials), process
        )
        process.send_signal(stop)
        process.wait()
        return self.succeed("export", self.project, "--command")

    def test_a_search_that_is_stopped_keeps_its_best(self):
        stopped = self.stop_after_a_trial(signal.SIGINT)
        self.assertEqual((stopped["outcome"], stopped["smallest_eps"]), ("cancelled", 8 / 255))
        self.assertEqual(self.fates(stopped)["car 1"], "lost")
        self.assertTrue(self.succeed("replay", self.project, "--verify")["verified"])

    def test_a_search_that_is_killed_claims_nothing_and_can_be_resumed(self):
        self.assertIsNone(self.stop_after_a_trial(signal.SIGKILL)["smallest_eps"])
        self.sql("UPDATE runs SET spec = json_set(spec, '$.attack.steps', 10)")
        self.assert_just_above(self.succeed("resume", self.project)["smallest_eps"], 2.9 / 255)
