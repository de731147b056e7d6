"""Live models on the command line. Run it with another Python to test that one's PyTorch."""

import time
from pathlib import Path

import numpy as np

from tests.machines.support import environment, is_alive
from tests.python import live_models as models
from tests.python.support import LiveTest, eager_gradient, pixels_of, seeded


class LiveModelTest(LiveTest):
    def test_what_no_export_holds_gives_eager_pytorchs_gradient(self):
        scene = self.scene()
        expected = eager_gradient(seeded(models.Unexportable), pixels_of(scene)[None])
        result, gradient = self.gradient(*self.live("unexportable"), "--scene", scene, "--repeat", 2)
        self.assert_close(gradient, expected)
        self.assertEqual((result["losses"][0], result["warnings"]), (result["losses"][1], []))
        result, gradient = self.gradient(*self.live("unexportable"), "--scene", scene, "--views", "CAM_BACK")
        self.assert_close(gradient[3], expected[3])
        self.assertFalse(gradient[:3].any())
        self.assertIn("take turns in 'backbone', and unselected views are cached", str(result["assumptions"]))

    def test_it_is_planned_within_a_budget_that_plain_autograd_passes(self):
        words = *self.live("heavy"), "--scene", self.scene(128, 128)
        plan = self.succeed("plan", *words)
        budget = (plan["planned_peak_bytes"] + self.smallest_mebibytes("plan", *words) * 2**20) // 2
        result, gradient = self.gradient(*words, "--budget", budget)
        self.assertLessEqual(result["planned_peak_bytes"], budget)
        # How near the forecast comes depends on the processor's kernels, so the benchmark shows that.
        self.assertLess(result["peak_bytes"], plan["planned_peak_bytes"])
        self.assertGreater(result["peak_bytes"], plan["overhead_bytes"], "Python's own memory is counted")
        self.assertGreater(result["recomputed_share"], 0)
        self.assert_close(gradient, eager_gradient(seeded(models.heavy), pixels_of(words[-1])[None]))

    def test_a_step_that_passes_the_budget_gets_a_leaner_plan(self):
        words = *self.live("hoarding"), "--scene", self.scene()
        budget = self.succeed("plan", *words)["planned_peak_bytes"] + 256 * 2**20
        result, gradient = self.gradient(*words, "--budget", budget, "--repeat", 3)
        self.assertEqual([own["code"] for own in result["warnings"]], ["replanned"])
        self.assertGreater(result["recomputed_share"], 0)
        self.assert_close(gradient, eager_gradient(seeded(models.hoarding), pixels_of(words[-1])))

    def test_two_are_attacked_together(self):
        words = *self.live("classifier"), "--together-with", self.live("segmenter")[1], "--scene", self.scene()
        _, delta = self.attack(*words, "--attack", "fgsm", "--eps", "1/255")
        clean = pixels_of(self.scene())
        gradient = sum(eager_gradient(seeded(make), clean) for make in (models.classifier, models.segmenter))
        expected = np.clip(clean.numpy() + np.sign(gradient) / 255, 0, 1) - clean.numpy()
        self.assertGreater(np.isclose(delta, expected, atol=1e-6).mean(), 0.999)

    def test_a_project_never_runs_it_and_knows_it_by_its_file_and_weights(self):
        checkpoint, ran = self.folder / "checkpoint", self.folder / "ran"
        checkpoint.write_text("1")
        self.file.write_text(self.file.read_text() + f"Path({str(ran)!r}).touch()\n")
        given, env = self.live("from_checkpoint"), environment(LIVE_CHECKPOINT=checkpoint)
        words = "--scene", self.scene(), "--steps", 3, "--activations", "--out", self.project
        result = self.succeed("attack", *given, *words, env=env)
        self.assertGreater(result["final_loss"], result["noise_loss"])
        self.assertIn("mix.first", [row["module"] for row in result["activations"]])
        ran.unlink()
        self.assertNotIn("python", self.sql("SELECT spec FROM runs")[0][0].replace(str(self.folder), ""))
        for more in ((), given[2:]):
            self.assertIn("never runs code", self.refusal(2, "replay", self.project, "--verify", *more, env=env))
        self.succeed("export", self.project, "--images", self.folder / "images", env=env)
        self.assertFalse(ran.exists())

        self.assertTrue(self.succeed("replay", self.project, "--verify", *given, env=env)["runs"][0]["bit_identical"])
        checkpoint.write_text("2")
        self.assertIn("have changed", self.refusal(2, "replay", self.project, "--verify", *given, env=env))

    def test_it_can_be_transferred_to_and_must_then_be_given_again_too(self):
        other, python = self.live("classifier")[1], self.live("classifier")[2:]
        result = self.succeed(
            "attack", *self.inputs(), "--steps", 2, "--transfer-to", other, *python, "--out", self.project
        )
        logits = seeded(models.classifier)(pixels_of(self.scene()))
        self.assertAlmostEqual(result["transfer"][0]["clean_loss"], -logits.log_softmax(1).amax(1).mean().item(), 5)
        self.assertIn("give it again by --transfer-to", self.refusal(2, "replay", self.project, "--verify", *python))
        self.succeed("replay", self.project, "--verify", "--transfer-to", other, *python)

    def test_a_failure_loses_no_step_and_leaves_no_process_or_shared_memory(self):
        pids, words = self.folder / "pids", ("--scene", self.scene(), "--steps", 7, "--out", self.project)
        whole = self.succeed("attack", *self.live("Failing"), *words)
        for how, told in (
            ("raise", ', in fail\n    raise ZeroDivisionError("the fifth pass")'),
            ("SIGSEGV", "died of signal 11 (Segmentation fault) after saying:\nFatal Python error"),
            ("SIGKILL", "running out of memory"),
            ("worker", "The worker was killed"),
        ):
            with self.subTest(how):
                self.project.unlink()
                env = environment(LIVE_FAILURE=how, LIVE_PIDS=pids)
                self.assertIn(told, self.refusal(1, "attack", *self.live("Failing"), *words, env=env))
                self.assertEqual([step[1] for step in self.stored_steps()], whole["losses"][:4])
                deadline = time.monotonic() + 120
                while any(map(is_alive, pids.read_text().split())) and time.monotonic() < deadline:
                    time.sleep(0.01)
                self.assertFalse(any(map(is_alive, pids.read_text().split())))
                self.assertFalse(list(Path("/dev/shm").glob("*blindspot*")))
        self.assertEqual(self.succeed("resume", self.project, *self.live("Failing"))["losses"], whole["losses"])

    def test_bad_input_names_its_cause(self):
        card, scene = self.file.with_name(self.file.stem + ".Rig.json"), self.scene()
        card.write_text('{"input": {"batch_axis": false}}')
        for words, told in (
            (self.live("broken"), f'File "{self.file}", line'),
            (self.live("absent"), "names no function of that file"),
            (self.live("not_a_module"), "returns a dict, where a torch.nn.Module is needed"),
            (self.live("Rig"), "got 4)\nIt was given images as [6, 3, 27, 38]"),
            (("--model", self.file), "add the function that returns the module"),
            (("--model", Path("gone.py:build")), "'gone.py' does not exist"),
            ((*self.live("Rig")[:2], "--python", self.folder / "nothing"), "cannot be started"),
            ((*self.live("Rig")[:2], "--python", "false"), "stopped with exit status 1"),
        ):
            with self.subTest(told):
                self.assertIn(told, self.refusal(2, "plan", *words, "--scene", scene))
