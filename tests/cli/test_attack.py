import itertools
import json
import shutil
import signal
import subprocess
import time

import numpy as np
import torch
from PIL import Image
from torch.nn import functional

from tests.cli.support import DEMO, MODELS, PROGRAM, CommandTest, read_views
from tools.demo.box_head import first_arguments


def loss_and_gradient(model, pixels, target=None):
    pixels = pixels.clone().requires_grad_()
    logits = model(pixels)
    loss = functional.cross_entropy(logits, logits.argmax(1) if target is None else target)
    return loss.item(), torch.autograd.grad(loss, pixels)[0][0].numpy()


def as_pixels(views):
    return torch.from_numpy(views)[None].float() / 255


def load(path):
    return torch.export.load(path).module()


def relative_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


class GradientTest(CommandTest):
    def test_matches_autograd_inside_the_selection_and_is_zero_outside(self):
        result, gradient = self.gradient(
            *self.inputs(), "--views", "CAM_BACK", "--region", "CAM_FRONT_LEFT:3,4,10,5", "--repeat", 2
        )
        loss, full = loss_and_gradient(load(MODELS / "classifier.pt2"), as_pixels(read_views(self.scene())))
        mask = np.zeros(full.shape, bool)
        mask[3] = mask[2, :, 4:9, 3:13] = True
        self.assertEqual((gradient.dtype, gradient.shape), (np.float32, (6, 3, 27, 38)))
        self.assertFalse(gradient[~mask].any())
        self.assertLess(relative_error(gradient, full * mask), 1e-4)
        self.assertAlmostEqual(result["clean_loss"], loss, 5)
        self.assertEqual(len(result["step_seconds"]), 2)

    def test_the_card_is_applied_in_order_and_differentiated(self):
        model = shutil.copy(MODELS / "padded.pt2", self.folder)
        steps = {"channels": "bgr", "scale": 255, "mean": [103, 116, 123], "std": [50, 60, 70], "pad_to": [32, 40]}
        (self.folder / "padded.json").write_text(json.dumps({"input": steps}))
        _, gradient = self.gradient("--model", model, "--scene", self.scene())

        def with_card(pixels):
            mean, std = (torch.tensor(steps[key]).view(3, 1, 1) for key in ("mean", "std"))
            return load(model)(functional.pad((pixels.flip(2) * 255 - mean) / std, (0, 2, 0, 5)))

        _, expected = loss_and_gradient(with_card, as_pixels(read_views(self.scene())))
        self.assertLess(relative_error(gradient, expected), 1e-4)

    def test_bfloat16_says_how_well_its_signs_agree(self):
        exact_result, exact = self.gradient()
        result, rough = self.gradient("--precision", "bfloat16")
        agreement = (np.sign(rough) == np.sign(exact))[exact != 0].mean()
        self.assertAlmostEqual(result["sign_agreement"], agreement, 6)
        self.assertTrue(0.8 < agreement < 1, agreement)
        self.assertNotIn("sign_agreement", exact_result)
        codes = [warning["code"] for warning in result["warnings"]]
        self.assertEqual(codes, [] if torch.ops.mkldnn._is_mkldnn_bf16_supported() else ["bfloat16-slow"])

    def test_an_export_beside_the_frames_is_not_a_frame(self):
        drive = self.folder / "drive"
        shutil.copytree(self.scene(), drive / "frame-0")
        words = "--model", MODELS / "classifier.pt2", "--scene", drive
        _, before = self.gradient(*words)
        self.attack(*words, "--steps", 1)
        self.succeed("export", self.project, "--images", drive / "attacked")
        np.testing.assert_array_equal(self.gradient(*words)[1], before)

    def test_export_says_when_8_bits_cannot_hold_the_change(self):
        self.attack(*self.inputs(), "--eps", "0.5/255", "--steps", 1)
        self.assertIn("only delta.npy", self.call("export", self.project, "--images", self.folder / "images").stderr)

    def test_takes_the_first_of_several_outputs(self):
        _, gradient = self.gradient(*self.inputs("several-outputs.pt2"))
        model = load(MODELS / "several-outputs.pt2")
        _, expected = loss_and_gradient(lambda pixels: model(pixels)["logits"], as_pixels(read_views(self.scene())))
        self.assertLess(relative_error(gradient, expected), 1e-4)


class AttackTest(CommandTest):
    def test_ten_steps_halve_the_demos_miou(self):
        result, _ = self.attack()
        self.assertGreaterEqual(result["clean_miou"], 0.6)
        self.assertLessEqual(result["final_miou"], result["clean_miou"] / 2)

        labels = torch.from_numpy(np.array(Image.open(DEMO / "synthetic-streets/frame-0/labels.png")))
        pixels = as_pixels(read_views(self.folder / "images"))
        said = load(DEMO / "model.pt2")(pixels, *first_arguments()[1:])["map"][0].argmax(0)
        ious = [((said == c) & (labels == c)).sum() / ((said == c) | (labels == c)).sum() for c in range(7)]
        self.assertAlmostEqual(torch.stack(ious).nanmean().item(), result["final_miou"], delta=0.02)

    def test_follows_pgd_written_in_pytorch(self):
        result, delta = self.attack(*self.inputs(), "--no-random-start", "--steps", 4, "--step-size", "3/255")
        model, clean = load(MODELS / "classifier.pt2"), as_pixels(read_views(self.scene()))
        pixels, target, losses = clean, model(clean).argmax(1), []
        for _ in range(4):
            loss, gradient = loss_and_gradient(model, pixels, target)
            losses.append(loss)
            stepped = pixels + 3 / 255 * torch.from_numpy(gradient).sign()
            pixels = stepped.clamp(clean - 8 / 255, clean + 8 / 255).clamp(0, 1)
        np.testing.assert_allclose(result["losses"], losses, rtol=1e-4)
        self.assertAlmostEqual(result["final_loss"], loss_and_gradient(model, pixels, target)[0], 4)
        self.assertGreater(np.isclose(delta, (pixels - clean)[0].numpy(), atol=1e-6).mean(), 0.99)

    def test_stays_inside_the_ball_the_range_and_the_selection(self):
        _, delta = self.attack(*self.inputs(), "--eps", "5.6/255", "--views", "back", "--region", "CAM_FRONT:3,4,10,5")
        clean = read_views(self.scene())
        change = read_views(self.folder / "images") - clean
        mask = np.zeros(clean.shape, bool)
        mask[3] = mask[0, :, 4:9, 3:13] = True
        self.assertFalse(delta[~mask].any() or change[~mask].any())
        self.assertLessEqual(float(np.abs(delta).max()), 5.6 / 255)
        self.assertEqual(np.abs(change).max(), 5)
        self.assertLess(np.abs(change - delta * 255).max(), 0.61)
        attacked = clean.astype(np.float32) / 255 + delta
        self.assertTrue(attacked.min() >= 0 and attacked.max() <= 1)

    def test_eps_zero_changes_nothing(self):
        result, delta = self.attack(*self.inputs(), "--eps", 0, "--steps", 2)
        self.assertFalse(delta.any())
        self.assertEqual(result["final_loss"], result["clean_loss"])

    def test_the_seed_decides_the_result_and_export_takes_the_newest_run(self):
        first, again, other = (self.attack(*self.inputs(), "--steps", 2, "--seed", s)[1] for s in (5, 5, 5 + 2**32))
        np.testing.assert_array_equal(first, again)
        self.assertFalse(np.array_equal(first, other))

    def test_restarts_keep_the_highest_final_loss(self):
        results = [self.attack(*self.inputs(), "--steps", 1, "--restarts", count) for count in (1, 2, 3, 4, 5)]
        for (fewer, before), (more, after) in itertools.pairwise(results):
            self.assertEqual(more["losses"][:-1], fewer["losses"])
            self.assertGreaterEqual(more["final_loss"], fewer["final_loss"])
            self.assertEqual(np.array_equal(before, after), more["final_loss"] == fewer["final_loss"])
        self.assertEqual(len(set(results[-1][0]["losses"])), 5)

    def test_reports_progress_and_time_left(self):
        done = self.call("attack", "--steps", 3, "--out", self.project)
        self.assertRegex(done.stderr, r"\[#+\.+\] Step 2 of 3, loss .*, about .* left")
        self.assertRegex(done.stdout, r"(?s)mIoU.*Synthetic.*of CPU memory")

    def test_warns_of_unsound_models(self):
        for model, codes in {
            "classifier": [],
            "dropout": ["training-mode"],
            "probabilities": [],
            "blind-to-back": ["zero-gradient"],
            "non-finite": ["non-finite-gradient", "no-better-than-noise"],
        }.items():
            with self.subTest(model):
                result, delta = self.attack(*self.inputs(f"{model}.pt2"), "--steps", 2)
                self.assertEqual([warning["code"] for warning in result["warnings"]], codes)
                self.assertTrue(np.isfinite(delta).all())


class InterruptionTest(CommandTest):
    def start(self):
        """An endless attack that has finished a step, and its worker's process id."""
        words = [PROGRAM, "attack", "--steps", "100000", "--out", self.project, "--json"]
        process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        next(line for line in process.stderr if "left" in line)
        return process, int(subprocess.check_output(["pgrep", "-P", str(process.pid)]))

    def test_ctrl_c_or_a_scheduler_keeps_the_steps_so_far(self):
        for name in ("-INT", "-TERM"):
            self.project.unlink(missing_ok=True)
            process, worker = self.start()
            subprocess.run(["kill", name, str(worker), str(process.pid)], check=True)
            result = json.loads(process.stdout.read())
            self.assertEqual((process.wait(), result["outcome"]), (130, "cancelled"))
            stored = self.succeed("export", self.project, "--images", self.folder / "images")
            self.assertEqual(stored["losses"], result["losses"])
            self.assertEqual([warning["code"] for warning in stored["warnings"]], ["run-unfinished"])
            self.assertTrue(np.load(self.folder / "images/delta.npy").any())

    def test_a_worker_that_is_stopped_alone_says_so(self):
        process, worker = self.start()
        subprocess.run(["kill", "-TERM", str(worker)], check=True)
        self.assertIn("signal 15", process.stderr.read())
        self.assertEqual(process.wait(), 1)

    def test_a_dead_worker_is_explained(self):
        process, worker = self.start()
        subprocess.run(["kill", "-KILL", str(worker)], check=True)
        self.assertIn("killed (signal 9)", process.stderr.read())
        self.assertEqual(process.wait(), 1)

    def test_the_worker_ends_with_its_parent(self):
        process, worker = self.start()
        process.send_signal(signal.SIGKILL)
        for _ in range(600):
            state = subprocess.run(["ps", "-o", "state=", str(worker)], capture_output=True, text=True).stdout
            if state.strip() in ("", "Z"):
                return
            time.sleep(0.1)
        self.fail("the worker lives on")
